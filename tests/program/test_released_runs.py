"""Runs that commit cc68d51 saved still replay, although it decided calls at their functions."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, environments

pytestmark = pytest.mark.slow


def test_each_saved_run_passes_with_no_model_and_fails_on_a_changed_tool(monkeypatch):
    shutil.copytree(REPOSITORY / "tests/saved/cc68d51/project", ".", dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(environments.more_frameworks()).parent), prepend=os.pathsep)
    for name, value in (
        environments.QUIET | dict.fromkeys(["OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"], "http://127.0.0.1:9")
    ).items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-p", "no:hypothesispytest"]
    assert "4 passed" in subprocess.run(command, capture_output=True, text=True).stdout
    Path("shop.py").write_text(Path("shop.py").read_text().replace("refunded", "repaid"))
    assert "repaid 50" in subprocess.run([*command, "raw_openai.run.yaml"], capture_output=True, text=True).stdout
