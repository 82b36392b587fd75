"""The cross-checks on real processes: silent on an honest mock, and loud behind a balancer."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness import Bench, StartMock, fetch, inconsistencies, run
from relay import relay

pytestmark = pytest.mark.quick

FAST = ["--tps=400", "--ttft=10ms", "--prefix-cache"]
LOAD = ["--requests=40", "--concurrency=4", "--input-tokens=100", "--output-tokens=12"]
APIS = ["openai-chat", "openai-completions", "openai-responses", "triton", "triton-grpc", "sglang", "cog"]
FAULTS = ["status", "error", "stall,duration=50ms", "reset", "cut", "malformed", "split", "merge"]


# The bench fixture fails on an inconsistency.
@pytest.mark.parametrize(
    "flags",
    [
        *([f"--api={api}", f"--stream={stream}", "--"] for api in APIS for stream in ("true", "false")),
        *(["--max-error-rate=1", "--", f"--fault={fault},probability=0.3"] for fault in FAULTS),
        ["--warmup=0", "--prefix-tokens=64", "--"],
        ["--warmup=8", "--"],
        ["--turns=3", "--"],
        ["--cancel-rate=0.3", "--"],
        ["--images=1", "--"],
        ['--extra-body={"n":3}', "--"],
        ['--extra-body={"max_tokens":48}', "--", "--output-method=buffer", "--buffer-size=4"],
    ],
    ids=" ".join,
)
def test_an_honest_mock(bench: Bench, flags: list[str]) -> None:
    summary = bench("mock", *LOAD, *flags, *FAST)
    assert summary["requests"]["succeeded"] > 0
    assert summary["scraped"]


def test_metrics_through_a_balancer(binary: Path, mock: StartMock, tmp_path: Path) -> None:
    replicas = [mock(*FAST).url, mock("--tps=400", "--ttft=100ms").url]
    turns = itertools.cycle(replicas)

    class Balancer(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            page = fetch(f"{next(turns)}/metrics").encode()
            self.send_response(200)
            self.end_headers()
            self.wfile.write(page)

    with ThreadingHTTPServer(("127.0.0.1", 0), Balancer) as balancer:
        threading.Thread(target=balancer.serve_forever, daemon=True).start()
        urls = [*(f"--url={url}" for url in replicas), f"--metrics-url=http://127.0.0.1:{balancer.server_port}"]
        try:
            summary = json.loads(run(binary, "bench", *urls, *LOAD, f"--out={tmp_path / 'run'}", "--json"))
        finally:
            balancer.shutdown()
    (message,) = inconsistencies(summary)
    assert "several processes" in message
    assert summary["scraped"][0]["mean_ttft_ms"] is None


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_gateway_that_rewrites_the_usage(binary: Path, mock: StartMock, tmp_path: Path, concurrency: int) -> None:
    def no_hits(data: bytes) -> bytes:
        return re.sub(rb'(?<="cached_tokens":)\d+', lambda found: b"0".rjust(len(found[0])), data)

    with relay(mock(*FAST).url, edit=no_hits) as url:
        load = [*LOAD[2:], "--requests=20", f"--concurrency={concurrency}", "--prefix-tokens=64"]
        summary = json.loads(run(binary, "bench", f"--url={url}", *load, f"--out={tmp_path / 'run'}", "--json"))
    (message,) = inconsistencies(summary)
    assert "0.0% of the prompt tokens as cached" in message
    assert summary["tokens"]["cached_share"] == pytest.approx(summary["scraped"][0]["prefix_hit_rate"])
