"""The keys that this process has come across. They are secret in every session, case and eval run that it writes."""

from __future__ import annotations

import contextlib
import io
import re
import shlex
from collections.abc import Iterable
from pathlib import Path
from string import Template

from playground.masking.credentials import command_keys, provider_keys
from playground.masking.secrets import Secrets
from playground.settings import Settings, read_environment

_ENV_FILE = re.compile(r"\.env(rc|[._-].*)?|.+\.env")

known = Secrets()


def learn_settings(settings: Settings) -> None:
    environment = read_environment()
    known.add(provider_keys(environment))
    learn_env_files([Path()])
    known.add(command_keys([settings.api_base or ""]))
    known.add(provider_keys({"SERVE_TOKEN": settings.serve_token or ""}))
    for target in settings.mcp:
        with contextlib.suppress(ValueError):  # the server's start reports it
            words = shlex.split(target)
            known.add(command_keys(words))
            known.add(command_keys([Template(word).safe_substitute(environment) for word in words]))


def learn_env_files(folders: Iterable[Path]) -> None:
    """Code may read `.env`, `.env.local` or `prod.env` without setting a variable, or in a process that is not ours."""
    for folder in set(folders):
        with contextlib.suppress(OSError):
            for file in [each for each in folder.iterdir() if _ENV_FILE.fullmatch(each.name) and each.is_file()]:
                _learn_env_file(file)


def _learn_env_file(file: Path) -> None:
    # The parser alone, because `dotenv_values` logs a warning for each line that it cannot read.
    from dotenv.main import resolve_variables
    from dotenv.parser import parse_stream

    with contextlib.suppress(OSError):
        lines = parse_stream(io.StringIO(file.read_text("utf-8-sig", "replace")))
        values = resolve_variables([(line.key, line.value) for line in lines if line.key], override=True)
        known.add(provider_keys({name: value for name, value in values.items() if value}))
