"""The values and exceptions in text that a trace recorded, and whether a rerun gave the same."""

from __future__ import annotations

import ast
import json
import math
import re
import warnings
from typing import Any

import msgspec

from playground.text import as_text

MAX_DEPTH = 100
_LONGEST_REPR = 1_000_000  # Python's parser takes hundreds of times the memory of its text
_EXCEPTION = re.compile(r"(?:Error: ([\w.]+)|(\w+(?:Error|Exception))): (.*)", re.DOTALL)
_EXCEPTION_REPR = re.compile(r"""(?:Error: )?(\w+(?:Error|Exception))\(('.*'|".*")\)""", re.DOTALL)
_SDK_SPAN = re.compile(r"Error running tool(?: \(non-fatal\))?: (\{.*\})", re.DOTALL)
_RETRY_ADVICE = re.compile(r"\s{1,9}(?:Please fix your mistakes|Fix the errors and try again)\.$")
_SDK_FAILURE = re.compile(r"An error occurred while running the tool\.(?: Please try again\.)?(?: Error: (.*))?", re.S)


def _number(token: str) -> float | str:
    """NaN and the infinities stay text, as a session is strict JSON."""
    return number if math.isfinite(number := float(token)) else token


decoder = json.JSONDecoder(parse_constant=str, parse_float=_number)


def decode(text: str | msgspec.Raw) -> Any:
    """Like `decoder`, but quicker. That one reads what msgspec refuses: NaN, huge numbers and lone surrogates."""
    try:
        return msgspec.json.decode(text)
    except ValueError:
        return decoder.decode(text if isinstance(text, str) else str(text, "utf-8"))


def is_too_deep(value: Any) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(MAX_DEPTH):
        if not level:
            return False
        level = [
            item
            for each in level
            for item in (each.values() if isinstance(each, dict) else each)
            if isinstance(item, (dict, list))
        ]
    return bool(level)


def as_value(text: Any, scalars: bool = False) -> Any:
    """What JSON text or a Python repr stands for. Anything else comes back as it is, and nothing is run."""
    if not isinstance(text, str) or not (scalars or text.lstrip().startswith(("{", "["))):
        return text
    try:
        try:
            value = decode(text)
        except ValueError:
            if len(text) > _LONGEST_REPR:
                return text
            with warnings.catch_warnings(action="ignore"):
                value = json.loads(json.dumps(ast.literal_eval(text.strip()), allow_nan=False))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, OverflowError):
        return text
    may_be_deep = len(text) > MAX_DEPTH and text.count("{") + text.count("[") > MAX_DEPTH
    return text if may_be_deep and is_too_deep(value) else value


def exception_in(text: str) -> tuple[str, str] | None:
    """The type and the message, if the text is how a program tells a model of an exception. Either may be empty."""
    if found := _SDK_FAILURE.fullmatch(text):
        return "", found[1] or ""
    if (found := _SDK_SPAN.fullmatch(text)) and isinstance(data := as_value(found[1]), dict):
        message = as_text(data.get("error") or "")
        return "", "" if message.endswith("details are redacted.") else message
    if found := _EXCEPTION.fullmatch(text):
        return found[1] or found[2], _RETRY_ADVICE.sub("", found[3])
    if found := _EXCEPTION_REPR.fullmatch(_RETRY_ADVICE.sub("", text)):
        return found[1], message_of(found[1], found[2])
    return None


def message_of(kind: str, quoted: str) -> str:
    """What `str` gives for an exception with this one argument. A KeyError keeps the quotes."""
    return quoted if kind == "KeyError" else as_text(as_value(quoted, scalars=True))


def comparable(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """An imported outcome in the form of today's, so that what the recording lost or added is no difference."""
    if old["status"] == new["status"] == "ok" and "result" in old:
        return old | {"result": _result_like(old["result"], new["result"])}
    if old["status"] == "ok" and new["status"] == "error":
        # Many programs catch an exception, and record only what they told the model.
        said, error = as_text(old.get("result")), new["error"]
        is_report = said == error["message"] or re.match(r"(?i)\W*(error|failed|tool (call )?failed)", said)
        return new if is_report and error["message"] and error["message"] in said else old
    if old["status"] != "error" or not (stated := old.get("error")):
        return old
    kind, message = stated.get("type") or "", stated.get("message") or ""
    if new["status"] == "ok":
        told = isinstance(new["result"], str) and exception_in(new["result"])
        return new if told == (kind, message) else old
    if new["status"] != "error":
        return old
    error = new["error"]
    known = {name: value for name, value in stated.items() if value}
    if kind and kind.rpartition(".")[2] == error["type"].rpartition(".")[2]:
        known["type"] = error["type"]
    elif not kind and error["message"] and error["message"] in message:  # inside a framework's own words
        known["message"] = error["message"]
    return old | {"error": known}


def _result_like(old: Any, new: Any) -> Any:
    if old == "" and new is None:  # PydanticAI tells the model nothing
        return None
    if not isinstance(new, str):
        return as_value(old, scalars=True)
    if isinstance(old, str):
        return new if as_value(old, scalars=True) == new else old
    is_same = json.dumps(old, sort_keys=True) == json.dumps(as_value(new, scalars=True), sort_keys=True)
    return new if is_same else as_text(old)
