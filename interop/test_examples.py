"""The examples that are written in Python."""

import os
import sys
from pathlib import Path

import pytest

from harness import run
from installs import HERE


@pytest.mark.quick
def test_the_pytest_example(binary: Path, tmp_path: Path) -> None:
    (tmp_path / "inferpace").symlink_to(binary)
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "PYTHONDONTWRITEBYTECODE": "1"}
    printed = run(
        sys.executable, "-m", "pytest", "-p", "no:cacheprovider", env=env, cwd=HERE.parent / "examples/python"
    )
    assert "3 passed" in printed
