"""Has Dynamo's indexer follow a mock's KV events, and checks that it predicts the mock's hits.

Usage: ask_dynamo.py INFERPACE PYTHON FOLDER map|array. The indexer listens on every interface and has no flag
against that, so run this in a network namespace that has only loopback.
"""

import contextlib
import json
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

from harness import Servers

MOCK, EVENTS, INDEXER = 8000, 5557, 8090


def post(port: int, path: str, body: object) -> Any:
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request, timeout=30) as response:
        return json.load(response)


def complete(prompt: list[int]) -> int:
    usage = post(MOCK, "/v1/completions", {"prompt": prompt, "max_tokens": 1})["usage"]
    return int(usage["prompt_tokens_details"]["cached_tokens"])


def comes_to_predict(prompt: list[int], tokens: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        scores = post(INDEXER, "/query", {"token_ids": prompt, "model_name": "mock"})["scores"]
        if scores.get("1", {}).get("0", 0) == tokens:
            return True
        time.sleep(0.02)
    return False


def main(binary: str, python: str, folder: str, encoding: str) -> None:
    with contextlib.closing(Servers(Path(folder))) as servers:
        servers.start(
            *(binary, "serve", "--port", MOCK, "--prefix-cache", "--block-size", 4, "--prefix-cache-blocks", 6),
            *("--kv-events-port", EVENTS, "--kv-events-format", encoding),
            port=MOCK,
            ready="/health",
        )
        servers.start(
            *(python, "-m", "dynamo.indexer", "--port", INDEXER, "--block-size", 4, "--model-name", "mock"),
            *("--workers", f"1=tcp://127.0.0.1:{EVENTS}"),
            port=INDEXER,
            ready="/health",
        )
        # Four blocks each, so the second prompt evicts the last two of the first.
        first, second = list(range(1000, 1017)), list(range(70_000, 70_017))
        while not comes_to_predict(first, 16, seconds=0.5):  # Its subscription takes effect unannounced.
            post(MOCK, "/reset_prefix_cache", {})
            complete(first)
        complete(second)
        assert comes_to_predict(second, 16, seconds=20)
        assert comes_to_predict(first, 8, seconds=20)
        assert complete(first) == 8


if __name__ == "__main__":
    main(*sys.argv[1:])
