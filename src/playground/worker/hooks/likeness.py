"""How well a function that has just started fits a tool call. None of the program's own code is run to tell."""

from __future__ import annotations

import enum
import inspect
import itertools
import json
import re
from collections.abc import Iterator
from types import FrameType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from playground.ipc.program_messages import WatchedCall

_SCALARS = (str, int, float, bool, type(None))
_ENTRY_METHOD = re.compile(r"_?a?(execute|run|call|invoke|forward|handle)(_async)?|__call__")
_CLUES = 20


class Rank(enum.IntEnum):
    NONE = 0
    HELPER = 1
    """It gets the arguments' values, and is private or has other names for them."""
    DISPATCHER = 2
    """It gets the arguments, or the call, as one value."""
    PARAMETERS = 3
    """It has a parameter for each argument."""
    NAMED = 4
    """It has the tool's name and gets other values, or it gets the arguments and has a name like the tool's."""
    SURE = 5


def parameters_of(frame: FrameType) -> dict[str, Any]:
    """With the items of `**kwargs` under their own names."""
    code, local = frame.f_code, frame.f_locals
    count = code.co_argcount + code.co_kwonlyargcount
    given = {name: local.get(name) for name in code.co_varnames[:count]}
    if code.co_flags & inspect.CO_VARARGS:
        given |= {f"*{number}": each for number, each in enumerate(local.get(code.co_varnames[count], ())[:20])}
        count += 1
    return given | (local.get(code.co_varnames[count], {}) if code.co_flags & inspect.CO_VARKEYWORDS else {})


def rank(frame: FrameType, given: dict[str, Any], call: WatchedCall) -> Rank:
    function, tool = frame.f_code.co_name, _plain(call["name"].rpartition(".")[2])
    by_arguments = _by_arguments(given, call)
    owner = given.get("self")
    kind = "" if owner is None else _plain(type(owner).__name__)
    if tool in (_plain(function), kind + _plain(function)):
        return Rank.SURE if by_arguments or not call["arguments"] else Rank.NAMED
    if owner is not None and (tool in (kind, kind.removesuffix("tool")) or _name_of(owner) == call["name"]):
        if _ENTRY_METHOD.fullmatch(function) and (by_arguments == Rank.PARAMETERS or not call["arguments"]):
            return Rank.SURE
        return max(by_arguments, Rank.DISPATCHER) if by_arguments else Rank.NONE
    if by_arguments and len(tool) > 3 and tool in _plain(function):
        return Rank.NAMED
    return min(by_arguments, Rank.HELPER) if function.startswith("_") else by_arguments


def is_named_by(setting: str, frame: FrameType) -> bool:
    """`setting` is `module:function`, `module:Class.method` or `path.py:function`."""
    place, _, name = setting.rpartition(":")
    code = frame.f_code
    if getattr(code, "co_qualname", name).replace("<locals>.", "") != name or code.co_name != name.rpartition(".")[2]:
        return False
    path = place.removeprefix("./") if place.endswith(".py") else place.replace(".", "/") + ".py"
    return frame.f_globals.get("__name__") == place or f"/{code.co_filename}".endswith(f"/{path.lstrip('/')}")


def _by_arguments(given: dict[str, Any], call: WatchedCall) -> Rank:
    arguments, values = call["arguments"], list(given.values())
    if arguments and _holds(given, arguments):
        return Rank.PARAMETERS
    for value in values:
        members = _members(value)
        if call["call_id"] and any(_is_same(members.get(name), call["call_id"]) for name in ("id", "call_id")):
            return Rank.DISPATCHER
        if arguments and (_holds(members, arguments) or _is_json_of(value, arguments)):
            return Rank.DISPATCHER
    if not arguments:
        return Rank.DISPATCHER if any(_is_same(value, call["name"]) for value in values) else Rank.NONE
    has_all = all(any(_is_same(value, each) for value in values) for each in arguments.values())
    return Rank.HELPER if has_all else Rank.NONE


def _holds(given: dict[str, Any], arguments: dict[str, Any]) -> bool:
    """A value that the program has made into an object of its own, such as a `Path`, fits any argument."""
    return all(
        name in given and (_is_same(given[name], value) or type(given[name]) not in (*_SCALARS, list, dict))
        for name, value in arguments.items()
    )


def _is_same(value: Any, argument: Any) -> bool:
    if type(value) is dict:
        return type(argument) is dict and _holds(value, argument)
    if type(value) is list and type(argument) is list:
        return len(value) == len(argument) and _holds(dict(enumerate(value)), dict(enumerate(argument)))  # type: ignore[arg-type]
    return type(value) in _SCALARS and (
        value == argument or (type(argument) in _SCALARS and str(value) == str(argument))
    )


def _is_json_of(value: Any, arguments: dict[str, Any]) -> bool:
    try:
        return type(value) is str and value.startswith("{") and json.loads(value) == arguments
    except ValueError:
        return False


def _members(value: Any) -> dict[str, Any]:
    if type(value) is dict:
        return value
    if type(value) in _SCALARS or not type(value).__dictoffset__:
        return {}
    try:
        members = object.__getattribute__(value, "__dict__")
    except Exception:
        return {}
    return members if type(members) is dict else {}


def _name_of(owner: Any) -> str | None:
    name = _members(owner).get("name") or next(
        (vars(each)["name"] for each in type(owner).__mro__ if "name" in vars(each)), None
    )
    return name if type(name) is str else None


def _plain(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def clues(result: Any, apart_from: Any = None) -> list[str]:
    """The first words in a result, without those that the function was given."""
    known = set(itertools.islice(_words(apart_from, 4), 2000)) if apart_from else set()
    fresh = (word for word in itertools.islice(_words(result, 6), 2000) if word not in known)
    return list(itertools.islice(fresh, _CLUES))


def _words(value: Any, depth: int) -> Iterator[str]:
    if type(value) in (str, int, float):
        yield from re.findall(r"[A-Za-z0-9_]+", str(value)[:2000])
    elif depth:
        for each in list(itertools.islice(value if type(value) in (list, tuple) else _members(value).values(), 50)):
            yield from _words(each, depth - 1)
