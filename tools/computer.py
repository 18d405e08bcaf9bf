"""Tools that touch this machine. `@tool` adds options; in a file that uses it, only marked functions are tools."""

import subprocess
import sys
import uuid
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

from playground import tool

MAX_CHARACTERS = 20_000


@tool
def read_file(path: str) -> str:
    """Read a text file under the working directory.

    Args:
        path: A relative path, such as README.md.
    """
    file = Path(path).resolve()
    if not file.is_relative_to(Path.cwd()):
        raise PermissionError(f"{path} is outside the working directory")
    if any(part.startswith(".") for part in file.relative_to(Path.cwd()).parts):
        raise PermissionError(f"{path} is hidden, and hidden files often hold keys")
    with file.open(encoding="utf-8-sig") as opened:
        text = opened.read(MAX_CHARACTERS + 1)
    return text[:MAX_CHARACTERS] + ("\n[the file goes on]" if len(text) > MAX_CHARACTERS else "")


@tool(requires_approval=True)
def run_python(code: str) -> dict:
    """Run Python code and return what it prints. This is no sandbox: it has the user's full access.

    Args:
        code: The program.
    """
    done = subprocess.run(
        [sys.executable, "-"], input=code, capture_output=True, encoding="utf-8", errors="replace", timeout=30
    )
    status = "error" if done.returncode else "ok"
    return {
        "status": status,
        "stdout": done.stdout[-MAX_CHARACTERS:],
        "stderr": done.stderr[-MAX_CHARACTERS:],
    }


@tool
def write_email(to: str, subject: str, body: str) -> dict:
    """Write an email to the outbox folder. Nothing is sent.

    Args:
        to: The recipient's address.
        subject: The subject line.
        body: The message.
    """
    if "@" not in to:
        raise ValueError(f"{to!r} is not an email address")
    message = EmailMessage()
    message["To"], message["Subject"], message["Date"] = to, subject, formatdate(localtime=True)
    message.set_content(body)
    file = Path("outbox", f"{uuid.uuid4().hex[:8]}.eml")
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(message.as_bytes())
    return {"saved": str(file)}
