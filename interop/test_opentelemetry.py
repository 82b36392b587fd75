"""The mock's spans, as OpenTelemetry's own Python decoder reads them, beside the tester's records."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from harness import MakeVenv, Server, Servers, StartMock, Word, fetch, free_port, run
from installs import HERE


@dataclass(frozen=True)
class Collector:
    url: str
    grpc_address: str

    def spans_after(self, mock: Server) -> list[dict[str, Any]]:
        """Stops the mock, which must send what it still holds."""
        mock.process.terminate()
        assert mock.process.wait(30) == 0
        return list(json.loads(fetch(self.url)))


@pytest.fixture
def collector(venv: MakeVenv, servers: Servers) -> Collector:
    port, grpc_port = free_port(), free_port()
    program = venv("opentelemetry").python, HERE / "otlp_collector.py"
    return Collector(servers.start(*program, port, grpc_port, port=port, ready="/").url, f"127.0.0.1:{grpc_port}")


def traced_records(binary: Path, out: Path, *arguments: Word) -> list[dict[str, Any]]:
    run(binary, "bench", "--traceparent", "--warmup", 0, "--output-tokens", 6, "--out", out, *arguments)
    return [json.loads(line) for line in (out / "requests.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_each_record_has_its_span(
    protocol: str, binary: Path, mock: StartMock, collector: Collector, tmp_path: Path
) -> None:
    endpoint = f"grpc://{collector.grpc_address}" if protocol == "grpc" else collector.url
    server = mock("--otlp-endpoint", endpoint, "--ttft", "300ms", "--tps", 10, "--max-num-seqs", 1)
    load: list[Word] = ["--requests", 2, "--concurrency", 2, "--extra-body", '{"temperature": 0.5}']
    records = traced_records(binary, tmp_path / "run", "--url", server.url, *load)
    spans = {span["trace_id"]: span for span in collector.spans_after(server)}
    assert spans.keys() == {record["trace_id"] for record in records}

    waits = []
    for record in records:
        span = spans[record["trace_id"]]
        assert (span["name"], span["kind"], len(span["parent_id"])) == ("llm_request", "SPAN_KIND_SERVER", 16)
        assert span["events"] == ["admitted", "first_token"]
        assert span["seconds"] == pytest.approx(record["server"]["e2e_ms"] / 1000, abs=1e-5)
        said = {name.removeprefix("gen_ai."): value for name, value in span["attributes"].items()}
        assert said["request.id"] == record["id"]
        assert said["usage.prompt_tokens"] == said["usage.input_tokens"] == record["tokens"]["input"]
        assert said["usage.completion_tokens"] == said["usage.output_tokens"] == said["request.max_tokens"] == 6
        assert (said["request.temperature"], said["response.finish_reasons"]) == (0.5, ["length"])
        # By the flags: 300 ms to the first token, five more at 100 ms each, and one request waits for the other.
        assert said["latency.time_in_model_prefill"] == pytest.approx(0.3, abs=0.09)
        assert said["latency.time_in_model_decode"] == pytest.approx(0.5, abs=0.09)
        waits.append(said["latency.time_in_queue"])
    assert sorted(waits) == pytest.approx([0, 0.8], abs=0.09)


@pytest.mark.parametrize("api", ["openai-completions", "openai-responses", "triton", "triton-grpc", "sglang", "cog"])
def test_every_api(api: str, binary: Path, mock: StartMock, collector: Collector, tmp_path: Path) -> None:
    grpc_port = free_port()
    server = mock("--otlp-endpoint", collector.url, "--tps", 1000, "--grpc-port", grpc_port)
    url = f"127.0.0.1:{grpc_port}" if api == "triton-grpc" else server.url
    records = traced_records(binary, tmp_path / "run", "--url", url, "--api", api, "--requests", 3)
    assert sorted(span["trace_id"] for span in collector.spans_after(server)) == sorted(r["trace_id"] for r in records)


@pytest.mark.parametrize("protocol", ["http/protobuf", "grpc"])
def test_the_usual_variables(protocol: str, binary: Path, servers: Servers, collector: Collector) -> None:
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{collector.grpc_address}" if protocol == "grpc" else collector.url,
        "OTEL_EXPORTER_OTLP_PROTOCOL": protocol,
        "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Bearer%20open-sesame,broken open-sesame",
        "OTEL_SERVICE_NAME": "stand-in",
    }
    port = free_port()
    server = servers.start(binary, "serve", "--port", port, "--tps", 1000, port=port, ready="/health", env=env)
    caller = "traceparent: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
    run(binary, "send", "--url", server.url, "--header", caller, "Hi")
    (span,) = collector.spans_after(server)
    assert (span["trace_id"], span["parent_id"]) == ("4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7")
    assert (span["authorization"], span["resource"]["service.name"]) == ("Bearer open-sesame", "stand-in")
    assert "sesame" not in server.log.read_text()
