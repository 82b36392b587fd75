"""What the tests of the real vLLM and SGLang servers share."""

import gzip
import json
import os
import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import Bench, Server, Word, environment, fetch, inconsistencies, read_json, run
from installs import HERE, Venv

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 900
# The servers report no usage, and look for no address but loopback.
PRIVATE = {
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "SGLANG_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
}


def engine_env(venv: Venv, plugin: str) -> dict[str, str]:
    """Activates a server's environment, with the folder of what stands in for its compiled parts."""
    path = f"{venv.python.parent}{os.pathsep}{os.environ['PATH']}"
    return {**PRIVATE, "PATH": path, "PYTHONPATH": str(HERE / plugin), "OMP_NUM_THREADS": "1"}


def counter(server: Server, name: str) -> float:
    """The sum of a metric's series."""
    return sum(float(value) for value in re.findall(rf"^{name}{{.*}} (\S+)$", fetch(f"{server.url}/metrics"), re.M))


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    records: list[dict[str, Any]]


def bench_with_counts_checked(binary: Path, server: Server, family: str, out: Path, *flags: Word) -> Run:
    """Runs four requests that share a prefix, and holds their token counts to the server's own counters."""
    names = {"input": f"{family}:prompt_tokens_total", "output": f"{family}:generation_tokens_total"}
    before = {kind: counter(server, name) for kind, name in names.items()}
    load = ["--concurrency=1", "--requests=4", "--warmup=0", f"--tokenizer={MODEL}", f"--out={out}"]
    lengths = ["--input-tokens=80", "--prefix-tokens=70", "--output-tokens=5", "--output-spread=0.3"]
    run(binary, "bench", "--url", server.url, *load, *lengths, *flags)
    summary = read_json(out / "summary.json")
    records = [json.loads(line) for line in (out / "requests.jsonl").read_text().splitlines()]
    for kind, name in names.items():
        assert summary["tokens"][kind] == counter(server, name) - before[kind]
    assert [r["tokens"]["output"] for r in records] == [r["asked"]["output_tokens"] for r in records]
    assert [r["tokens"].get("cached", 0) >= 64 for r in records] == [False, True, True, True]
    assert not inconsistencies(summary)
    return Run(summary, records)


# Loads under which a server's counters and the run's own sums differ for honest reasons.
UNEVEN_LOADS = ["--warmup=2", "--cancel-rate=0.4", "--turns=2", '--extra-body={"n":2}']


def bench_unevenly(bench: Bench, server: Server, load: str) -> None:
    """The bench fixture fails on an inconsistency."""
    lengths = ["--input-tokens=24", "--output-tokens=6"]
    summary = bench("--url", server.url, "--concurrency=2", "--requests=5", *lengths, load)
    assert summary["scraped"], "there were no metrics to disagree with"


def traced_steps(printed: str, pattern: str) -> list[str]:
    """What the pattern captures of each step's name, in the one trace that `send` printed as JSON."""
    (file,) = json.loads(printed)["trace"]["files"]
    events = json.loads(gzip.decompress(Path(file).read_bytes()))["traceEvents"]
    marks = sorted((event["ts"], event["name"]) for event in events if event.get("cat") == "user_annotation")
    return [found[1] for _, name in marks if (found := re.match(pattern, name))]


def interrupt_bench(binary: Path, env: Mapping[str, str], out: Path, *arguments: Word) -> dict[str, Any]:
    """Presses Ctrl-C once a request has ended, checks that no process is left, and returns run.json."""
    command = [str(word) for word in (binary, "bench", f"--out={out}", "--duration=10m", *arguments)]
    printed = ""
    with subprocess.Popen(command, env=environment(env), stderr=subprocess.PIPE, text=True) as tester:
        assert tester.stderr
        try:
            for line in tester.stderr:
                printed += line
                if re.search(r"[1-9]\d* done, .* failed", line):
                    break
            started = descendants(tester.pid)
        finally:
            tester.send_signal(signal.SIGINT)
            printed += tester.stderr.read()
    assert len(started) > 1, printed
    assert not started & parents().keys()
    summary = read_json(out / "summary.json")
    assert summary["partial"], printed
    assert summary["requests"]["failed"] == 0
    return read_json(out / "run.json")


def parents() -> dict[int, int]:
    """Each live process's parent."""
    rows = (line.split() for line in run("ps", "ax", "-o", "pid=,ppid=,stat=").splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid: int) -> set[int]:
    children = {child for child, parent in parents().items() if parent == pid}
    return children.union(*map(descendants, children))
