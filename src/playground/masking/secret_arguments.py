"""Finding the arguments of a call that are secret by their name, so that nobody has to list them."""

from __future__ import annotations

import re
from typing import Any

from playground.masking.secret_likeness import is_word
from playground.masking.secret_names import is_secret_name, snake_case

_NAME_IN_TEXT = re.compile(r"""(?<![\w-])([\w-]{3,60})\\*["']?\s{0,9}[:=]""")


def is_secret_argument(name: str, value: Any = None) -> bool:
    """Two names have an everyday meaning too, so they count only with a value: `token="ETH"`, `pwd="/srv"`."""
    if not is_secret_name(name) or isinstance(value, bool):
        return False
    if snake_case(name) == "token":
        return isinstance(value, str) and len(value) >= 6 and not is_word(value) and not value.startswith("0x")
    if snake_case(name) == "pwd":
        return value is not None and not str(value).startswith(("/", "~", "."))
    return True


def secret_arguments(arguments: Any) -> list[str]:
    """Return their names, at any depth. Arguments that are cut off or malformed are given as text."""
    if isinstance(arguments, str):
        return list(filter(is_secret_name, _NAME_IN_TEXT.findall(arguments)))
    names, waiting = [], [arguments]
    for data in waiting:
        if isinstance(data, dict):
            for name in filter(is_secret_name, data):
                if data[name] and is_secret_argument(name, data[name]):
                    names.append(name)
            waiting += data.values()
        elif isinstance(data, list):
            waiting += data
    return names
