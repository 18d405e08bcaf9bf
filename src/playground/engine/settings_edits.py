"""Adding an approval rule, or a finding to ignore, to `playground.toml`, keeping its comments and line ends."""

from __future__ import annotations

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Array

from playground.errors import UsageError
from playground.files.text_files import read_text, write_whole
from playground.settings import SETTINGS_FILE, Rule


def _fields(rule: Rule) -> dict[str, object]:
    return {name: value for name, value in rule._asdict().items() if value}


def rule_as_toml(rule: Rule) -> str:
    return tomlkit.dumps({"rules": [_fields(rule)]}).strip()


def save_rule(rule: Rule) -> None:
    document = _read()
    if isinstance(rules := document.get("rules"), Array):  # written inline: rules = [{...}]
        rules.append(_fields(rule))
        text = tomlkit.dumps(document)
    else:
        text = f"{tomlkit.dumps(document).rstrip()}\n\n{rule_as_toml(rule)}\n".lstrip()
    _write(text)


def save_ignored_finding(entry: str) -> None:
    document = _read()
    if isinstance(entries := document.get("check_ignore"), Array):
        entries.append(entry)
    else:
        document["check_ignore"] = [entries, entry] if entries else [entry]
    _write(tomlkit.dumps(document))


def _read() -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(read_text(SETTINGS_FILE) if SETTINGS_FILE.exists() else "")
    except TOMLKitError as error:
        raise UsageError(f"{SETTINGS_FILE}: {error}") from None


def _write(text: str) -> None:
    if SETTINGS_FILE.exists() and b"\r\n" in SETTINGS_FILE.read_bytes():
        text = text.replace("\n", "\r\n")
    write_whole(SETTINGS_FILE, text)
