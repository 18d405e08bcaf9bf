"""The model that was last picked in the app, for a run that names none."""

from __future__ import annotations

import json
from pathlib import Path

import platformdirs

from playground.files.text_files import write_whole
from playground.masking.credentials import credentials

_FIELDS = ("model", "api_base")


def _file() -> Path:
    return platformdirs.user_state_path("tool-playground") / "model.json"


def read() -> dict[str, str]:
    """Fields of a `ModelConfig`. A file that is missing or damaged only means that the picker asks again."""
    try:
        saved = json.loads(_file().read_bytes())
        return {name: saved[name] for name in _FIELDS if isinstance(saved[name], str)}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def write(model: str, api_base: str | None) -> bool:
    """False for an address that holds a key: then nothing is remembered, not even an earlier choice.

    Raises `UsageError`.
    """
    has_key = any(credentials([api_base or ""]))
    write_whole(_file(), json.dumps({} if has_key else dict(zip(_FIELDS, (model, api_base), strict=True))), 0o600)
    return not has_key
