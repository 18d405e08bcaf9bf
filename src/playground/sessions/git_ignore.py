"""Keeping sessions and eval runs out of git, because they hold every prompt and result."""

from __future__ import annotations

import contextlib
import os
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path

_STAMP = f"{'[0-9]' * 8}-{'[0-9]' * 6}-????"
_IDS = (_STAMP, f"import-{'?' * 14}")
# Only the names that the playground gives, so that no file of the user's is hidden. A draft begins with a dot.
_SESSIONS = [pattern for name in _IDS for pattern in (f"{name}.jsonl", f"{name}.values", f".{name}.*.part")]
_HEADING = "# The playground's sessions and eval runs hold prompts and results. `git add -f` adds one all the same."
_RULES = "\n".join([_HEADING, *_SESSIONS, f"**/evals/*-{_STAMP}.json", ""])


def is_ours(name: str) -> bool:
    """Whether the playground gave a file this name."""
    return any(fnmatchcase(name, pattern) for pattern in _SESSIONS)


def make_ignored_folder(folder: Path) -> None:
    """Create a sessions folder if it is missing, and have git ignore what we write there. Raises `OSError`.

    A folder of our own gets a `.gitignore`. If it also holds the user's files, the rules go in the repository's
    `info/exclude`, so that nothing is added to the project or changed in it.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with contextlib.suppress(OSError):  # a session is saved whatever git can be told
        if _has_rules(own := folder / ".gitignore"):
            return
        is_shared = any(not is_ours(each.name) and each.name != "evals" for each in folder.iterdir())
        if is_shared or Path.cwd().is_relative_to(folder.resolve()):
            _exclude(folder)
        else:
            own.touch(0o600)
            own.write_text(f"{_RULES}/.gitignore\n")


def _has_rules(file: Path) -> bool:
    return file.is_file() and _HEADING.encode() in file.read_bytes()


def _exclude(folder: Path) -> None:
    command = ["git", "rev-parse", "--git-path", "info/exclude"]
    found = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if found.returncode == 0 and not _has_rules(file := folder / os.fsdecode(found.stdout.rstrip(b"\n"))):
        file.parent.mkdir(exist_ok=True)
        with file.open("a") as rules:
            rules.write(f"\n{_RULES}")
