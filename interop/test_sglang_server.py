"""The tester on SGLang's real server, which runs SmolLM2-135M on the CPU in plain PyTorch."""

import json
from collections.abc import Iterator
from pathlib import Path

import pytest

from engines import (
    MODEL,
    START_SECONDS,
    UNEVEN_LOADS,
    bench_unevenly,
    bench_with_counts_checked,
    engine_env,
    interrupt_bench,
    traced_steps,
)
from harness import Bench, MakeVenv, Server, Servers, free_port, run

ON_A_CPU = ["--device=cpu", "--attention-backend=torch_native", "--dtype=float32", "--max-total-tokens=8192"]
STEP = r"step\[(\w+)"
ADMIN = {"SGLANG_ADMIN_API_KEY": "the-admin-key"}


@pytest.fixture(scope="module")
def env(venv: MakeVenv) -> dict[str, str]:
    # Shapes and stacks make a trace slow to write.
    lean = {"SGLANG_PROFILE_RECORD_SHAPES": "false", "SGLANG_PROFILE_WITH_STACK": "false"}
    return {**engine_env(venv("sglang-server"), "sglang_plugin"), "SGLANG_USE_CPU_ENGINE": "1", **lean}


@pytest.fixture(scope="module")
def sglang(env: dict[str, str], tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    port, group = free_port(), Servers(tmp_path_factory.mktemp("sglang"))
    flags = [f"--model-path={MODEL}", "--host=127.0.0.1", f"--port={port}", "--enable-metrics", "--enable-cache-report"]
    command = ["python", "-m", "sglang.launch_server", *flags, *ON_A_CPU]
    try:
        yield group.start(*command, port=port, ready="/health", env={**env, **ADMIN}, timeout=START_SECONDS)
    finally:
        group.close()


@pytest.mark.parametrize("stream", ["true", "false"])
@pytest.mark.parametrize("api", ["sglang", "openai-chat", "openai-completions", "openai-responses"])
def test_counts_and_timings_equal_the_servers(
    binary: Path, sglang: Server, tmp_path: Path, api: str, stream: str
) -> None:
    flags = [f"--api={api}", f"--stream={stream}"]
    summary = bench_with_counts_checked(binary, sglang, "sglang", tmp_path / "run", *flags).summary
    (scraped,) = summary["scraped"]
    assert scraped["prefix_hit_rate"] == pytest.approx(summary["tokens"]["cached_share"])
    assert scraped["mean_e2e_ms"] < summary["client"]["e2e_ms"]["mean"]
    if api != "sglang":  # The OpenAI routes carry no timings.
        return
    for figure in ["queue_ms", "e2e_ms", *["ttft_ms"] * (stream == "true")]:
        assert summary["server"][figure]["mean"] == pytest.approx(scraped[f"mean_{figure}"], abs=0.01)


def test_send_gets_a_real_answer(binary: Path, sglang: Server) -> None:
    question = ["--prompt=The capital of France is", "--temperature=0", "--max-tokens=3", "--logprobs"]
    printed = run(binary, "send", "--url", sglang.url, "--api=sglang", *question, "--output-format=json")
    (request,) = json.loads(printed)["requests"]
    assert "Paris" in request["texts"][0]
    assert "".join(token["token"] for token in request["logprobs"][0]) == request["texts"][0]


@pytest.mark.parametrize(
    ("stage", "steps"), [("prefill", ["EXTEND"]), ("decode", ["DECODE"] * 2), ("both", ["EXTEND", "DECODE", "DECODE"])]
)
def test_a_trace_holds_the_stage(binary: Path, sglang: Server, tmp_path: Path, stage: str, steps: list[str]) -> None:
    flags = ["--input-tokens=8", "--output-tokens=3", f"--profile={stage}", f"--profile-dir={tmp_path}"]
    printed = run(binary, "send", "--url", sglang.url, *flags, "--output-format=json", env=ADMIN)
    assert traced_steps(printed, STEP) == steps


@pytest.mark.parametrize("load", UNEVEN_LOADS)
def test_no_false_inconsistency(bench: Bench, sglang: Server, load: str) -> None:
    bench_unevenly(bench, sglang, load)


def test_a_sweep_empties_the_cache(binary: Path, sglang: Server, tmp_path: Path) -> None:
    before = sglang.log.read_text().count("Cache flushed successfully")
    load = ["--values=1,2", "--requests=2", "--input-tokens=8", "--output-tokens=2", f"--out={tmp_path / 'sweep'}"]
    run(binary, "sweep", "--url", sglang.url, "--api-key", *ADMIN.values(), *load, "--reset-cache")
    assert sglang.log.read_text().count("Cache flushed successfully") == before + 2


def test_the_launcher_and_ctrl_c(binary: Path, env: dict[str, str], tmp_path: Path) -> None:
    load = [f"--model={MODEL}", "--concurrency=1", "--input-tokens=8", "--output-tokens=2"]
    backend = interrupt_bench(binary, env, tmp_path / "run", "sglang", *load, "--", *ON_A_CPU)["backend"]
    assert backend["version"] == "1.0.1"
    assert {"--enable-metrics", "--enable-cache-report"} <= set(backend["command"])


def test_a_launched_server_is_profiled(binary: Path, env: dict[str, str], tmp_path: Path) -> None:
    flags = ["--input-tokens=8", "--output-tokens=3", "--profile=decode", f"--profile-dir={tmp_path}"]
    command = ["send", "sglang", f"--model={MODEL}", *flags, "--output-format=json", "--", *ON_A_CPU]
    assert traced_steps(run(binary, *command, env=env, timeout=START_SECONDS), STEP) == ["DECODE"] * 2
