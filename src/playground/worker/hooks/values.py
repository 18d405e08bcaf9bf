"""The program's own objects as data, and back. Nothing here may use one up: the program still needs it."""

from __future__ import annotations

import base64
import builtins
import contextlib
import inspect
import math
import pickle
from collections.abc import Iterable
from types import CodeType
from typing import TYPE_CHECKING, Any

from playground.authoring.values import TooLarge, to_json
from playground.ipc.outcome import Outcome, Status
from playground.worker import failures, pauses, variables
from playground.worker.execution.conversion import outcome_of

if TYPE_CHECKING:
    from playground.ipc.program_messages import GiveInstead

_LARGEST_KEEPSAKE = 5_000_000
_STOPS = ("CancelledError", "KeyboardInterrupt", "BdbQuit", "GeneratorExit")


def code_of(function: Any) -> CodeType | None:
    with contextlib.suppress(Exception):
        code: CodeType = inspect.unwrap(getattr(function, "__func__", function)).__code__
        return code
    return None


def is_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and is_json(item) for key, item in value.items())
    if type(value) is list:
        return all(map(is_json, value))
    return value is None or type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value))


def secrets_among(given: Iterable[Any]) -> list[str]:
    return [each.get_secret_value() for each in given if type(each).__name__ == "SecretStr"]


def shown(arguments: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = to_json(arguments, reveal_secrets=True, consume=False)
    return values


def outcome(result: Any, error: BaseException | None, limit: int) -> Outcome:
    if error is not None and pauses.is_pause(error):
        return pauses.outcome_of(error)
    if error is not None:
        status: Status = "cancelled" if type(error).__name__ in _STOPS else "error"
        return Outcome(status, error=failures.describe(error), variables=variables.of_failure(error))
    try:
        return outcome_of(result, limit, consume=False)
    except TooLarge:
        why = f"it has more than {limit:,} bytes (the max_result_bytes setting)"
    except Exception as fault:
        why = f"reading it raised {fault!r}"
    return Outcome(
        result=f"<{type(result).__name__}>", notes=[f"The result was not kept, as {why}. The program has it."]
    )


def keepsake(value: Any) -> str | None:
    """Empty for what JSON keeps as well, and None for what cannot be kept."""
    with contextlib.suppress(Exception):
        if is_json(value):
            return ""
        if len(data := pickle.dumps(value)) < _LARGEST_KEEPSAKE:
            return base64.b64encode(data).decode()
    return None


def revived(instead: GiveInstead) -> Any:
    value = instead["value"]
    if "raises" in instead:
        kind = pauses.class_named(instead["raises"]) or getattr(builtins, instead["raises"], None)
        is_known = isinstance(kind, type) and issubclass(kind, Exception) and not issubclass(kind, UnicodeError)
        value = (kind if kind and is_known else type(instead["raises"], (Exception,), {"__module__": "builtins"}))(
            value
        )
    if "keepsake" in instead:
        with contextlib.suppress(Exception):  # its class has changed, so the JSON must do
            value = pickle.loads(base64.b64decode(instead["keepsake"]))
    if "raises" in instead:
        raise value
    return value
