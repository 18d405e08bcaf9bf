"""Runs that commit cc68d51 saved still replay, although it decided calls at their functions."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, environments, playground, write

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


@pytest.fixture
def steering(monkeypatch):
    shutil.copytree(REPOSITORY / "tests/saved/cc68d51/steering", ".", dirs_exist_ok=True)
    monkeypatch.setenv("PATH", str(Path(environments.frameworks()).parent), prepend=os.pathsep)
    for name, value in (environments.QUIET | {"OPENAI_BASE_URL": "http://127.0.0.1:9"}).items():
        monkeypatch.setenv(name, value)


def test_an_output_function_that_was_streamed_unasked_runs_as_it_did(steering):
    assert "the same as the recording, in 3 requests" in playground("replay", "streamed.run.yaml").stdout
    assert Path("ran").read_text() == "tool tool text text action "


def test_a_handoff_or_an_answer_that_was_not_asked_about_still_runs_unless_a_rule_denies_it(steering):
    assert "the same as the recording, in 4 requests" in playground("replay", "agent.run.yaml").stdout
    assert Path("ran").read_text() == "handoff output answer "
    Path("ran").unlink()
    write("playground.toml", 'rules = [{action = "deny", tool = "final_result"}]')
    assert playground("replay", "agent.run.yaml").returncode == 1
    assert Path("ran").read_text() == "handoff "
