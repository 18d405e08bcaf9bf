"""Adding an approval rule to `playground.toml`, keeping its comments and line ends."""

from __future__ import annotations

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from playground.files import write_whole
from playground.settings import SETTINGS_FILE, Rule, UsageError, read_text


def _fields(rule: Rule) -> dict[str, object]:
    return {name: value for name, value in vars(rule).items() if value}


def rule_as_toml(rule: Rule) -> str:
    return tomlkit.dumps({"rules": [_fields(rule)]}).strip()


def save_rule(rule: Rule) -> None:
    text = read_text(SETTINGS_FILE) if SETTINGS_FILE.exists() else ""
    try:
        document = tomlkit.parse(text)
    except TOMLKitError as error:
        raise UsageError(f"{SETTINGS_FILE}: {error}") from None
    if isinstance(rules := document.get("rules"), Array):  # written inline: rules = [{...}]
        rules.append(_fields(rule))
        text = tomlkit.dumps(document)
    else:
        text = f"{text.rstrip()}\n\n{rule_as_toml(rule)}\n".lstrip()
    if SETTINGS_FILE.exists() and b"\r\n" in SETTINGS_FILE.read_bytes():
        text = text.replace("\n", "\r\n")
    write_whole(SETTINGS_FILE, text)
