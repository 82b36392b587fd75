"""What does my stack add? The tester on stacks whose behaviour is known, each in front of the mock."""

import itertools
import json
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from harness import Bench, Servers, StartGateway, StartMock, Word, free_port, inconsistencies, read_json, run
from installs import HERE
from relay import relay

REQUESTS, TOKENS = 24, 32
LOAD: list[Word] = ["--requests", REQUESTS, "--concurrency", 8, "--output-tokens", TOKENS, "--event-times"]
HARM = {"buffered_stream", "changed_text", "dropped_text"}
GZIP = "gzip on; gzip_types text/event-stream; proxy_buffering on;"


def harm(summary: dict[str, Any]) -> set[str]:
    return {warning["code"] for warning in summary["warnings"]} & HARM


@pytest.fixture
def bench_paired(binary: Path, tmp_path: Path) -> Bench:
    """Like bench, and checks that each token through the stack has an overhead, unless the tester read it late."""

    def measure(*arguments: Word) -> dict[str, Any]:
        out = tmp_path / "paired"
        run(binary, "bench", "--out", out, *arguments, timeout=900)
        summary = read_json(out / "summary.json")
        assert not inconsistencies(summary)
        records = [json.loads(line) for line in (out / "requests.jsonl").read_text().splitlines()]
        through = [r for r in records if r["url"] in summary["run"]["urls"]]
        late = sum(ms in r.get("late_reads_ms", []) for r in through for ms in r["events_ms"])
        assert summary["overhead"]["per_token_ms"]["count"] == summary["requests"]["succeeded"] * TOKENS - late
        return summary

    return measure


@pytest.fixture
def nginx(servers: Servers) -> Callable[..., str]:
    """nginx(upstream) runs the example's configuration, or a variant, and returns its URL."""
    if not shutil.which("nginx"):
        pytest.skip("needs nginx on PATH")

    def start(upstream: str, buffering: str = "proxy_buffering off;") -> str:
        port = free_port()
        site = (HERE.parent / "examples/nginx.conf").read_text()
        site = site.replace("listen 8080", f"listen 127.0.0.1:{port}").replace("proxy_buffering off;", buffering)
        site = site.replace("mock:8000", upstream.removeprefix("http://"))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        config = servers.folder / "nginx.conf"
        config.write_text(f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {scratch}\n{site} }}")
        command: list[Word] = ["nginx", "-p", servers.folder, "-c", config, "-e", "stderr"]
        return servers.start(*command, port=port, ready="/health").url

    return start


def test_nginx_that_streams(mock: StartMock, nginx: Callable[..., str], bench_paired: Bench) -> None:
    direct = mock().url
    summary = bench_paired("--url", nginx(direct), "--baseline-url", direct, "--header", "Accept-Encoding: gzip", *LOAD)
    assert not harm(summary)
    assert summary["overhead"]["ttft_ms"]["p50"] < summary["server"]["e2e_ms"]["p50"] / 2


def test_nginx_that_compresses(mock: StartMock, nginx: Callable[..., str], bench: Bench) -> None:
    summary = bench("--url", nginx(mock().url, GZIP), "--header", "Accept-Encoding: gzip", *LOAD)
    assert harm(summary) == {"buffered_stream"}
    assert summary["overhead"]["ttft_ms"]["p50"] > summary["server"]["e2e_ms"]["p50"] / 2


def test_litellm(mock: StartMock, litellm: StartGateway, bench_paired: Bench) -> None:
    direct = mock("--tps", 20)
    gateway = litellm(direct)
    urls: list[Word] = ["--url", gateway.url, "--baseline-url", direct.url, "--timings-url", direct.url]
    summary = bench_paired(*urls, "--api-key", gateway.api_key, "--warmup", 4, *LOAD)
    assert not harm(summary)
    assert summary["overhead"]["ttft_ms"]["p50"] > summary["baseline"]["overhead"]["ttft_ms"]["p50"]


@pytest.mark.parametrize("delay_ms", [5, 50])
def test_a_known_delay(mock: StartMock, bench: Bench, delay_ms: int) -> None:
    """Needs a machine that is not overloaded, where the relay itself keeps time."""
    with relay(mock().url, delay_s=delay_ms / 1000) as url:
        summary = bench("--url", url, "--requests", 40, "--concurrency", 4, "--output-tokens", 10, "--event-times")
    assert not harm(summary)
    for figure in ("ttft_ms", "per_token_ms", "e2e_ms"):
        assert summary["overhead"][figure]["p50"] == pytest.approx(delay_ms, abs=1)


def shout(data: bytes) -> bytes:
    return re.sub(rb'(?<="content":" )[a-z]', lambda letter: letter[0].upper(), data)


def drop_every_tenth() -> Callable[[bytes], bytes]:
    """Turns text events into comments."""
    count = itertools.count(1)
    text_event = re.compile(rb'data:(?= \{[^\n]*"content":"[^"][^\n]*"finish_reason":null)')
    return lambda data: text_event.sub(lambda field: field[0] if next(count) % 10 else b":    ", data)


@pytest.mark.quick
@pytest.mark.parametrize(("edit", "code"), [(shout, "changed_text"), (drop_every_tenth(), "dropped_text")])
def test_edited_text(mock: StartMock, bench: Bench, edit: Callable[[bytes], bytes], code: str) -> None:
    with relay(mock("--tps", 1000).url, edit=edit) as url:
        assert harm(bench("--url", url, *LOAD)) - {"buffered_stream"} == {code}


@pytest.mark.quick
def test_stripped_timings(mock: StartMock, bench: Bench, bench_paired: Bench) -> None:
    direct = mock("--tps", 1000).url
    with relay(direct, edit=lambda data: data.replace(b'"inferpace":', b'"somethin_":')) as url:
        blind, fetched = bench("--url", url, *LOAD), bench_paired("--url", url, "--timings-url", direct, *LOAD)
    assert blind["overhead"]["per_token_ms"] is None
    assert fetched["requests"]["succeeded"] == REQUESTS
