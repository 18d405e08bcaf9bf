"""A saved case names a variable in place of each key in its `--mcp` values."""

from __future__ import annotations

import re
import shlex
from collections.abc import Mapping, Sequence

from playground.masking.credentials import provider_keys, without_credentials
from playground.replay.masked_arguments import variable
from playground.toolbox.launch import server_words


def take_out(targets: Sequence[str], environment: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The targets with `${NAME}` for each key, and those names."""
    names: dict[str, str] = {}
    holders = {value: name for name, value in environment.items() if value in provider_keys({name: value})}

    def placeholder(name: str, value: str) -> str:
        if value not in names:
            stem = holders.get(value) or (name if re.fullmatch(r"[A-Z][A-Z0-9]*_[A-Z0-9_]+", name) else variable(name))
            taken = set(names.values())
            choices = (stem + f"_{number}" * (number > 1) for number in range(1, len(taken) + 2))
            names[value] = next(each for each in choices if each not in taken)
        return f"${{{names[value]}}}"

    cleaned = []
    for target in targets:
        words = without_credentials(given := server_words(target), placeholder)
        for value in sorted({*holders, *(each for each in names if len(each) >= 8)}, key=len, reverse=True):
            words = [word.replace(value, placeholder("", value)) if value in word else word for word in words]
        cleaned.append(target if words == given else shlex.join(words))
    return cleaned, list(names.values())


def put_back(targets: Sequence[str], values: Mapping[str, str]) -> list[str]:
    def filled(word: str) -> str:
        return re.sub(r"\$\{(\w+)\}", lambda match: values.get(match[1], match[0]), word)

    return [shlex.join(map(filled, server_words(target))) for target in targets]
