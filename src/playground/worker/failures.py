"""Exceptions as data, without the worker's own frames."""

from __future__ import annotations

import re
import sys
import traceback
from pathlib import Path

from playground.authoring.errors import ToolDefinitionError
from playground.authoring.values import to_json
from playground.ipc.definition import Problem
from playground.ipc.outcome import FailureData, FrameData
from playground.worker.frameworks import chainless
from playground.worker.guide_advice import advice, install
from playground.worker.importer import files_for, is_user_file

_OURS = (str(Path(__file__).parent.parent) + "/", "<frozen importlib")
_MAX_TEXT = 100_000
MAX_FRAMES = 200

# What to install, where the import name does not say it.
_DISTRIBUTIONS = {
    "agents": "openai-agents",
    "bs4": "beautifulsoup4",
    "chainless": " ".join(["chainless", *chainless.PINS]),
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "PIL": "pillow",
    "pydantic_ai": "pydantic-ai-slim",
    "sklearn": "scikit-learn",
    "yaml": "pyyaml",
}


awaited: set[str] = set()
"""Files that do not exist, and whose appearance would mend a problem."""


class Stopped(BaseException):
    """Raised inside user code to end it. Not an `Exception`, so that `except Exception` lets it by."""


def is_ours(filename: str) -> bool:
    return filename.startswith(_OURS)


def describe(error: BaseException) -> FailureData:
    summary = traceback.TracebackException.from_exception(error)
    _hide_our_frames(summary)
    frames: list[FrameData] = [
        {
            "file": f.filename,
            "line": f.lineno or 0,
            "function": f.name,
            "code": f.line or "",
            "user": is_user_file(f.filename),
        }
        for f in summary.stack[-MAX_FRAMES:]
    ]
    described: FailureData = to_json(
        {
            "type": type(error).__name__,
            "message": _shortened(_message(error)),
            "traceback": _shortened("".join(summary.format())),
            "frames": frames,
        }
    )
    return described


def _hide_our_frames(summary: traceback.TracebackException) -> None:
    summary.stack[:] = [frame for frame in summary.stack if not is_ours(frame.filename)]
    for linked in summary.__cause__, summary.__context__:
        if linked is not None:
            _hide_our_frames(linked)


def _shortened(text: str) -> str:
    if len(text) <= _MAX_TEXT:
        return text
    return f"{text[: _MAX_TEXT // 2]}\n[{len(text) - _MAX_TEXT:,} characters left out]\n{text[-_MAX_TEXT // 2 :]}"


def _message(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return f"the code called sys.exit({error.code!r})"
    if isinstance(error, SyntaxError):
        return error.msg
    try:
        message = str(error)
    except Exception:
        return "(the exception's __str__ failed)"
    if isinstance(error, EOFError) and "reading a line" in message:
        return f"{message}. A tool has no keyboard: take the value as a parameter."
    if words := advice(error, message):
        return f"{message.rstrip('.')}. {words}"
    if (
        isinstance(error, ModuleNotFoundError)
        and error.name
        and error.name.split(".")[0] not in sys.modules
        and error.name[0] != "_"
    ):
        module = error.name.split(".")[0]
        command = install(*_DISTRIBUTIONS.get(module, module.replace("_", "-")).split())
        return f"{message} in {sys.executable}. If it is a package, install it: {command}"
    return message


def problem(error: BaseException, file: str, line: int | None = None) -> Problem:
    """A load problem in `file`, at the line where the error passed through it."""
    described = describe(error)
    if isinstance(error, ImportError) and error.name:
        member = re.match(r"cannot import name '(\w+)'", str(error))
        awaited.update(files_for(f"{error.name}.{member[1]}" if member else error.name))
    places: list[tuple[str, int | None]] = [
        (frame["file"], frame["line"]) for frame in described["frames"] if frame["user"]
    ]
    if isinstance(error, SyntaxError) and error.filename:
        places.append((error.filename, error.lineno))
    message = described["message"]
    if not isinstance(error, (ToolDefinitionError, Stopped)):
        message = f"{described['type']}: {message}"
    if places and places[-1][0] != file:
        message += f" (at {Path(places[-1][0]).name}:{places[-1][1]})"
    here = [number for name, number in places if name == file]
    return Problem(file, here[-1] if here else line, message, described["traceback"])
