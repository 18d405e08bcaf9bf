"""The base of everything that is stored: a frozen record whose fields are checked when it is made.

Records are msgspec's, not Pydantic's. The app imports them before its first frame, and a long session holds hundreds
of thousands, which the cycle collector does not have to walk.
"""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Self, dataclass_transform

import msgspec
from msgspec import structs

Finite = Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_ALWAYS_WRITTEN = ("type", "format")


class _Checked(msgspec.StructMeta):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        for each in namespace.keys() & _ALWAYS_WRITTEN:  # `omit_defaults` keeps what comes from a factory
            namespace[each] = msgspec.field(default_factory=itertools.repeat(namespace[each]).__next__)
        return super().__new__(cls, name, bases, namespace, kw_only=True, **options)

    if not TYPE_CHECKING:

        def __call__(cls, /, **fields):
            return cls.read(fields)


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Record(msgspec.Struct, metaclass=_Checked, frozen=True, gc=False, omit_defaults=True):
    """It must hold plain data only, since a cycle through it would never be freed."""

    @classmethod
    def read(cls, data: Any) -> Self:
        """Make one from JSON data, ignoring unknown fields. Raises `ValueError`."""
        try:
            return msgspec.convert(data, cls, strict=False)
        except msgspec.ValidationError:
            if not isinstance(data, Mapping):
                raise
            # msgspec refuses a subclass of float, such as `text.RoundedNumber`.
            exact = {name: float(each) if isinstance(each, float) else each for name, each in data.items()}
            return msgspec.convert(exact, cls, strict=False)

    def replace(self, /, **changes: Any) -> Self:
        """Return a copy with these fields, which are not checked."""
        return structs.replace(self, **changes)

    def as_dict(self, *names: str) -> dict[str, Any]:
        """Return these fields, or all of them, as they are."""
        return {name: getattr(self, name) for name in names} if names else structs.asdict(self)

    def as_data(self) -> dict[str, Any]:
        """Return every field, with inner records as dicts too."""
        data: dict[str, Any] = msgspec.to_builtins(_opened(self), enc_hook=float)  # for a subclass of it
        return data

    def without_defaults(self) -> dict[str, Any]:
        """Return the fields that a file needs, as they are."""
        fields = structs.asdict(self)
        for name, default in _defaults(type(self)):
            if (value := fields[name]) is default or (type(value) is type(default) and value == default):
                del fields[name]
        return fields


def _opened(value: Any) -> Any:
    if isinstance(value, Record | dict):
        return {name: _opened(each) for name, each in (value if isinstance(value, dict) else value.as_dict()).items()}
    return list(map(_opened, value)) if isinstance(value, list | tuple) else value


@functools.cache
def _defaults(kind: type[Record]) -> list[tuple[str, Any]]:
    optional = (each for each in structs.fields(kind) if not each.required)
    return [
        (each.name, each.default_factory() if each.default is msgspec.NODEFAULT else each.default)
        for each in optional
        if each.name not in (*_ALWAYS_WRITTEN, "at")
    ]
