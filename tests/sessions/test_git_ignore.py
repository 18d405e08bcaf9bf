"""`git add .` picks up no session, and all of the user's own files."""

import shutil
import subprocess
from pathlib import Path

import pytest
from support import write

from playground.cli import main
from playground.evals import saved_runs
from playground.sessions import events as ev
from playground.sessions.session import Session
from playground.settings import Settings


@pytest.fixture(autouse=True)
def repository():
    subprocess.run(["git", "init", "-q"], check=True)


def addable():
    command = ["git", "ls-files", "--others", "--exclude-standard"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()


def save_session(folder="sessions"):
    session = Session(Settings(sessions=folder))
    session.append(ev.Prompted(id="p", text="long enough for a side file " * 10_000))
    session.close()
    assert session.is_saved


@pytest.mark.parametrize("folder", ["sessions", "var/log/agent", "."])
def test_sessions_are_ignored_and_files_that_the_user_adds_later_are_not(folder):
    save_session(folder)
    assert addable() == []
    own = [write(Path(folder, name), "") for name in ("data.jsonl", "evals/suite.yaml", "login.case.yaml")]
    assert addable() == list(map(str, own))


@pytest.mark.parametrize("folder", [".", "data"])
def test_a_folder_with_the_users_files_gains_no_file_and_keeps_its_gitignore(folder):
    own = [write(Path(folder, name), "*.pyc\n") for name in (".gitignore", "train.jsonl")]
    save_session(folder)
    save_session(folder)
    assert addable() == list(map(str, own))
    assert own[0].read_text() == "*.pyc\n"
    assert Path(".git/info/exclude").read_text().count("# The playground's") == 1


def test_a_gitignore_that_the_user_writes_later_is_not_hidden():
    save_session(".")
    write(".gitignore", "*.pyc")
    assert addable() == [".gitignore"]


def test_a_folder_from_an_earlier_release_is_ignored_from_the_next_session_on():
    write("sessions/20260101-120000-ab12.jsonl", "")
    write("sessions/evals/suite-20260101-120000-ab12.json", "")
    save_session()
    assert addable() == []


def test_a_folder_that_was_made_before_the_repository_is_ignored():
    shutil.rmtree(".git")
    save_session()
    subprocess.run(["git", "init", "-q"], check=True)
    assert addable() == []


def test_an_imported_session_is_ignored():
    write("log.json", '[{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]')
    assert main(["import", "log.json"]) == 0
    assert addable() == ["log.json"]


def test_an_eval_run_is_ignored():
    fields = {"models": [], "repeats": 1, "system": "", "temperature": None, "definitions": {}, "cases": []}
    saved_runs.save(saved_runs.EvalRun(file="suite.yaml", started=1e9, **fields), Settings())
    assert addable() == []
