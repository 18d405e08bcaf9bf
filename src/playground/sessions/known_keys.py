"""The keys that this process has come across. They are secret in every session, case and eval run that it writes."""

from __future__ import annotations

import contextlib
import io
import shlex
from collections.abc import Iterable
from pathlib import Path
from string import Template

from playground.errors import UsageError
from playground.files.text_files import read_text
from playground.masking.credentials import command_keys, provider_keys
from playground.masking.secrets import Secrets
from playground.settings import ENV_FILE, Settings, read_environment

known = Secrets()


def learn_settings(settings: Settings) -> None:
    environment = read_environment()
    known.add(provider_keys(environment))
    known.add(command_keys([settings.api_base or ""]))
    known.add(provider_keys({"SERVE_TOKEN": settings.serve_token or ""}))
    for target in settings.mcp:
        with contextlib.suppress(ValueError):  # the server's start reports it
            words = shlex.split(target)
            known.add(command_keys(words))
            known.add(command_keys([Template(word).safe_substitute(environment) for word in words]))


def learn_env_files(folders: Iterable[Path]) -> None:
    """Code may read a `.env` beside it without setting a variable, or in a process that is not ours."""
    for folder in set(folders):
        with contextlib.suppress(OSError, UsageError):
            if (file := folder / ENV_FILE).is_file():
                from dotenv import dotenv_values

                values = dotenv_values(stream=io.StringIO(read_text(file)))
                known.add(provider_keys({name: value for name, value in values.items() if value}))
