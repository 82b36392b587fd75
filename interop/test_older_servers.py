"""The tester on older releases of vLLM and SGLang, which say less, and say it differently."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from engines import MODEL, START_SECONDS, UNEVEN_LOADS, bench_unevenly, bench_with_counts_checked, engine_env
from harness import Bench, MakeVenv, Server, Servers, free_port


@pytest.fixture(scope="module")
def vllm(venv: MakeVenv, tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    port, group = free_port(), Servers(tmp_path_factory.mktemp("vllm"))
    env = engine_env(venv("vllm-0.11"), "vllm_0_11_plugin")
    command = ["vllm", "serve", MODEL, "--host=127.0.0.1", f"--port={port}", "--enable-prompt-tokens-details"]
    try:
        yield group.start(*command, port=port, ready="/health", env=env, timeout=START_SECONDS)
    finally:
        group.close()


@pytest.mark.parametrize("stream", ["true", "false"])
@pytest.mark.parametrize("api", ["openai-chat", "openai-completions"])
def test_vllm_counts(binary: Path, vllm: Server, tmp_path: Path, api: str, stream: str) -> None:
    done = bench_with_counts_checked(binary, vllm, "vllm", tmp_path / "run", f"--api={api}", f"--stream={stream}")
    # A reply without a hit has no count of cached tokens at all.
    assert done.summary["tokens"]["cached_share"] == pytest.approx(done.summary["scraped"][0]["prefix_hit_rate"])


@pytest.mark.parametrize("load", UNEVEN_LOADS)
def test_vllm_is_consistent(bench: Bench, vllm: Server, load: str) -> None:
    bench_unevenly(bench, vllm, load)
