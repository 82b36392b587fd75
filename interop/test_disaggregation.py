"""Prefill and decode apart, behind real routers. The mock's settings say what each part of the time must be."""

import shlex
from typing import Any

import pytest

from harness import Bench, MakeVenv, StartMock, Word

LOAD: list[Word] = ["--requests", 24, "--concurrency", 2, "--input-tokens", 1000, "--output-tokens", 20]
TIMING: list[Word] = ["--tps", 100, "--prefill-token-time", "200us", "--transfer-token-time", "30us"]
# A prompt has 1,004 tokens with its template, and a prefill ends with a step of 10 ms.
PREFILL_MS, TRANSFER_MS, DECODE_MS = 210.8, 30.1, 200
# Less than the smallest part, so that none of them can hide in the stack's time.
MOST_STACK_MS = 20

VLLM_WAY = "--vllm-pd-disaggregation --prefill {prefill} --decode {decode}"
SGLANG_WAY = "--pd-disaggregation --prefill {prefill} {bootstrap_port} --decode {decode}"


@pytest.fixture(autouse=True)
def no_hub(mock: StartMock, monkeypatch: pytest.MonkeyPatch) -> None:
    """sglang-router asks the Hub for a tokenizer even when offline, so a mock stands in for it, and has none."""
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_ENDPOINT", mock().url)


def gateway(venv: MakeVenv, router: str, workers: str) -> str:
    """A router's command for --gateway, with both of its ports on loopback."""
    start = {
        "vllm-router": ["vllm-router"],
        "sglang-router": ["python", "-m", "sglang_router.launch_router"],
        "smg": ["smg", "launch", "--disable-tokenizer-autoload"],
    }[router]
    words: list[Word] = [venv(router).bin(start[0]), *start[1:], "--worker-startup-check-interval", 1]
    words += ["--host", "127.0.0.1", "--prometheus-host", "127.0.0.1", "--prometheus-port", "{free_port}"]
    return f"{shlex.join(map(str, words))} --port {{port}} {workers}"


def warnings(summary: dict[str, Any]) -> set[str]:
    codes = {warning["code"] for warning in summary["warnings"]}
    return codes & {"prefill_paid_twice", "prefill_on_decode", "no_role", "buffered_stream"}


def assert_paid_once(summary: dict[str, Any]) -> None:
    split = summary["time_split"]
    assert not warnings(summary)
    assert split["count"] == 24
    assert split["prefill_ms"] == pytest.approx(PREFILL_MS, abs=5)
    assert split["transfer_ms"] == pytest.approx(TRANSFER_MS, abs=5)
    assert split["decode_ms"] == pytest.approx(DECODE_MS, abs=5)
    assert 0 < split["stack_ms"] < MOST_STACK_MS


@pytest.mark.parametrize(
    ("router", "workers"),
    [pytest.param("vllm-router", VLLM_WAY, marks=pytest.mark.quick), ("sglang-router", SGLANG_WAY)],
    ids=["vllm-router", "sglang-router"],
)
def test_prefill_is_paid_once(bench: Bench, venv: MakeVenv, router: str, workers: str) -> None:
    command = gateway(venv, router, workers)
    assert_paid_once(bench("--replicas", 4, "--prefill-replicas", 2, "--gateway", command, *LOAD, "--", *TIMING))


@pytest.mark.parametrize(
    ("router", "workers"),
    [("vllm-router", VLLM_WAY), ("sglang-router", SGLANG_WAY)],
    ids=["vllm-router", "sglang-router"],
)
def test_across_processes(mock: StartMock, bench: Bench, venv: MakeVenv, router: str, workers: str) -> None:
    prefill = mock("--role", "prefill", *TIMING).url
    decode = mock("--role", "decode", "--transfer-peer", "127.0.0.1", *TIMING).url
    named = workers.format(prefill=prefill, bootstrap_port=prefill.rpartition(":")[2], decode=decode)
    command = gateway(venv, router, named)
    assert_paid_once(bench("--replica-url", prefill, "--replica-url", decode, "--gateway", command, *LOAD))


def test_smg_sends_no_transfer_fields_to_what_it_takes_for_vllm(bench: Bench, venv: MakeVenv) -> None:
    command = gateway(venv, "smg", SGLANG_WAY)
    summary = bench("--replicas", 2, "--gateway", command, *LOAD, "--", "--prefill-replicas", 1, *TIMING)
    assert warnings(summary) == {"prefill_paid_twice"}
    assert summary["time_split"]["prefill_ms"] == pytest.approx(2 * PREFILL_MS, abs=10)
    assert 0 < summary["time_split"]["stack_ms"] < MOST_STACK_MS


def test_smg_pays_once_for_what_it_takes_for_sglang(bench: Bench, venv: MakeVenv) -> None:
    mocks: list[Word] = ["--prefill-replicas", 1, "--present-as", "sglang", *TIMING]
    assert_paid_once(bench("--replicas", 2, "--gateway", gateway(venv, "smg", SGLANG_WAY), *LOAD, "--", *mocks))
