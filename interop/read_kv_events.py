"""Reads a mock's KV events with ZeroMQ's own library, and checks them against what the mock's replies say.

Usage: read_kv_events.py URL map|array. The mock needs a block size of 4 and a cache of 6 blocks.
"""

import json
import sys
import time
import urllib.request
from typing import Any

import msgpack
import zmq

FIELDS = {
    "BlockStored": ["block_hashes", "parent_block_hash", "token_ids", "block_size", "lora_id", "medium", "lora_name"],
    "BlockRemoved": ["block_hashes", "medium"],
    "AllBlocksCleared": [],
}
END_OF_REPLAY = [b"", b"", b"\xff" * 8, b""]


def call(url: str, body: object = None) -> Any:
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(url, data, timeout=30) as response:
        return json.load(response)


def connect(kind: int, endpoint: str) -> Any:
    socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.rcvtimeo = 30_000
    socket.heartbeat_ivl = 20
    socket.heartbeat_timeout = 30_000
    socket.connect(endpoint)
    return socket


def events_of(payload: bytes, encoding: str) -> list[dict[str, Any]]:
    sent_at, events, rank = msgpack.unpackb(payload)
    assert abs(sent_at - time.time()) < 300
    assert rank == 0
    if encoding == "array":
        events = [dict(zip(["type", *FIELDS[event[0]]], event, strict=True)) for event in events]
    for event in events:
        assert list(event) == ["type", *FIELDS[event["type"]]]
    return list(events)


def rebuild(events: list[dict[str, Any]]) -> list[list[int]]:
    """Each cached block's tokens, from the start of its prompt."""
    cache: dict[int, list[int]] = {}
    for event in events:
        if event["type"] == "AllBlocksCleared":
            cache.clear()
        elif event["type"] == "BlockRemoved":
            for block in event["block_hashes"]:
                del cache[block]
        else:
            before = [] if event["parent_block_hash"] is None else cache[event["parent_block_hash"]]
            for count, block in enumerate(event["block_hashes"], 1):
                cache[block] = before + event["token_ids"][: count * event["block_size"]]
    return sorted(cache.values())


def main(url: str, encoding: str) -> None:
    source = call(f"{url}/kv_event_sources")["0"]
    live = connect(zmq.SUB, source["endpoint"])
    live.subscribe("kv@")
    while not live.poll(50):  # ZeroMQ does not say when a subscription has taken effect.
        call(f"{url}/reset_prefix_cache", {})

    def cached_tokens(prompt: list[int]) -> int:
        usage = call(f"{url}/v1/completions", {"prompt": prompt, "max_tokens": 1})["usage"]
        return int(usage["prompt_tokens_details"]["cached_tokens"])

    # Four blocks each, so the second prompt evicts the last two of the first.
    first, second = list(range(1000, 1017)), list(range(70_000, 70_017))
    assert [cached_tokens(first), cached_tokens(second)] == [0, 0]
    expected = [first[:4], first[:8], second[:4], second[:8], second[:12], second[:16]]
    received: list[list[bytes]] = []
    while rebuild([event for frames in received for event in events_of(frames[2], encoding)]) != expected:
        received.append(live.recv_multipart())
    assert {frames[0].decode() for frames in received} == {source["topic"]}

    replay = connect(zmq.DEALER, source["replay_endpoint"])
    replay.send_multipart([b"", bytes(8)])
    replayed = list(iter(replay.recv_multipart, END_OF_REPLAY))
    assert [int.from_bytes(frames[2]) for frames in replayed] == list(range(len(replayed)))
    assert replayed[-len(received) :] == [[b"", *frames] for frames in received]
    assert cached_tokens(first) == 8


if __name__ == "__main__":
    main(*sys.argv[1:])
