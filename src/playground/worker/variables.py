"""The local variables of a failure's frames, as text.

No code of a value's own is run, since a `repr` may hang or run a query, and iterating may use the value up.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import linecache
import traceback
import types
from collections.abc import Iterable, Iterator
from typing import Any

from playground.ipc.outcome import FrameVariables
from playground.worker.failures import MAX_FRAMES, is_ours
from playground.worker.importer import is_user_file

_LONGEST, _LONGEST_IN_LIBRARY, _SHORTEST = 4_000, 200, 60
_ALL_TEXT = 200_000
"""Once this much is taken, the remaining values are cut to the shortest length."""
_MOST_NAMES = 60
_DEEPEST = 4
_LINES_BEFORE = 2

_PLAIN = {
    "builtins": {"NoneType", "bool", "int", "float", "complex", "range", "ellipsis"},
    "datetime": {"date", "timedelta"},
    "decimal": {"Decimal"},
    "fractions": {"Fraction"},
    "pathlib": {"PosixPath", "PurePosixPath"},
    "re": {"Pattern", "Match"},
    "uuid": {"UUID"},
    "numpy": {"bool", "int32", "int64", "float32", "float64"},
}
"""The types whose own `repr` is quick, and calls that of no other value."""
_BRACKETS: dict[Any, str] = {list: "[]", tuple: "()", set: "{}", frozenset: "{}", collections.deque: "[]"}
_NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.GeneratorType, types.CoroutineType)


def of_failure(error: BaseException) -> list[FrameVariables]:
    """One item for each frame of `failures.describe`, outermost first."""
    frames = [each for each in traceback.walk_tb(error.__traceback__) if not is_ours(each[0].f_code.co_filename)]
    taken: list[FrameVariables] = []
    room = _ALL_TEXT
    for frame, line in reversed(frames[-MAX_FRAMES:]):
        file, line = frame.f_code.co_filename, line or 0
        size = _SHORTEST if room < 0 else _LONGEST if is_user_file(file) else _LONGEST_IN_LIBRARY
        values = {name: text_of(value, size) for name, value in itertools.islice(_variables(frame), _MOST_NAMES)}
        room -= sum(map(len, values.values()))
        source = linecache.getlines(file)[max(line - 1 - _LINES_BEFORE, 0) : line]
        taken.append({"source": [each.rstrip()[:300] for each in source], "locals": values})
    return taken[::-1]


def _variables(frame: types.FrameType) -> Iterator[tuple[str, Any]]:
    is_module = frame.f_code.co_name == "<module>"
    with contextlib.suppress(Exception):  # `exec` takes any mapping, and another thread may change it
        for name, value in list(frame.f_locals.items()):
            is_definition = is_module and issubclass(type(value), (types.ModuleType, *_NAMED))
            if name.isidentifier() and not name.startswith("__") and not is_definition:
                yield name, value


def text_of(value: Any, size: int) -> str:
    text = ""
    try:
        for piece in _pieces(value, size, ()):
            if len(text := text + piece) > size:
                break
    except Exception:  # a container that changed meanwhile, or an integer too long to print
        text += f"<{type(value).__name__}>"
    return (text[:size] + "…" * (len(text) > size)).encode("utf-8", "backslashreplace").decode()


def _pieces(value: Any, size: int, around: tuple[int, ...]) -> Iterator[str]:
    kind: Any = type(value)
    name, package = kind.__name__, str(kind.__module__).partition(".")[0]
    bases = {(each.__module__, each.__name__) for each in kind.__mro__}

    def listed(opening: str, members: Iterable[tuple[str, Any]], closing: str) -> Iterator[str]:
        yield opening
        for number, (label, member) in enumerate(members):
            if id(value) in around or len(around) >= _DEEPEST:
                yield "…"
                break
            yield ", " * bool(number) + label
            yield from _pieces(member, size, (*around, id(value)))
        yield closing

    if name in _PLAIN.get(package, ()):
        yield repr(value)
    elif package == "datetime" and name in ("datetime", "time"):
        yield f"{name}({value.isoformat()})"
    elif ("enum", "Enum") in bases:
        yield f"{name}.{object.__getattribute__(value, '_name_')}"
    elif base := _base_among(kind, (str, bytes, bytearray)):
        yield repr(base.__getitem__(value, slice(size)))
    elif base := _base_among(kind, (int, float)):
        yield base.__repr__(value)
    elif issubclass(kind, dict):
        items = (
            (f"{text_of(key, _SHORTEST) if len(around) < _DEEPEST else ''}: ", each) for key, each in dict.items(value)
        )
        yield from listed("{" if kind is dict else name + "{", items, "}")
    elif issubclass(kind, tuple) and type(fields := vars(kind).get("_fields")) is tuple:
        yield from listed(f"{name}(", zip((f"{each}=" for each in fields), tuple.__iter__(value), strict=False), ")")
    elif base := _base_among(kind, _BRACKETS):
        opening, closing = _BRACKETS[base][0], _BRACKETS[base][1]
        is_bare = kind in (list, tuple) or (kind is set and value)
        closing = ",)" if kind is tuple and len(value) == 1 else closing
        yield from listed(
            opening if is_bare else name + opening, (("", each) for each in base.__iter__(value)), closing
        )
    elif (package, name) == ("sqlite3", "Row"):
        yield from listed("Row(", zip((f"{each}=" for each in value.keys()), value, strict=False), ")")  # noqa: SIM118
    elif (package, name) in (("numpy", "ndarray"), ("pandas", "DataFrame"), ("pandas", "Series")):
        yield f"<{name} of shape {value.shape}>"
    elif issubclass(kind, _NAMED):
        yield f"<{'class' if issubclass(kind, type) else name} {value.__name__}>"
    elif issubclass(kind, BaseException):
        yield from listed(f"{name}(", (("", each) for each in vars(BaseException)["args"].__get__(value)), ")")
    elif not issubclass(kind, types.ModuleType) and (attributes := _public_attributes(value)):
        yield from listed(f"{name}(", ((f"{key}=", each) for key, each in attributes.items()), ")")
    else:
        yield f"<{name}>"


def _base_among(kind: type, bases: Iterable[Any]) -> Any:
    return next((each for each in bases if issubclass(kind, each)), None)


def _public_attributes(value: Any) -> dict[str, Any]:
    """What the object stores. Properties are passed over, and so is the `__dict__` that a proxy computes."""
    found: dict[str, Any] = {}
    for kind in type(value).__mro__:
        for name, member in vars(kind).items():
            is_slot = type(member) is types.MemberDescriptorType
            is_plain = type(member) is types.GetSetDescriptorType and "instance variables" in (member.__doc__ or "")
            with contextlib.suppress(AttributeError):  # a slot that is not set
                if name == "__dict__" and (is_slot or is_plain):
                    found |= member.__get__(value)
                elif is_slot:
                    found[name] = member.__get__(value)
    return {name: each for name, each in found.items() if type(name) is str and not name.startswith("_")}
