"""The two ways in which a tool is refused: its definition, or its input."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any


class ToolDefinitionError(TypeError):
    """The function or class cannot be a tool as it is written. The message says what to change."""


class ToolInputValidationError(ValueError):
    """The arguments do not fit the tool.

    Attributes:
        fields: What is wrong with each field, by dotted path. The empty path is the arguments as a whole.
    """

    def __init__(self, fields: Mapping[str, str]) -> None:
        super().__init__(dict(fields))
        self.fields = dict(fields)

    def __str__(self) -> str:
        return "; ".join(f"{path}: {fault}" if path else fault for path, fault in self.fields.items())

    @classmethod
    def at(cls, faults: Iterable[tuple[Iterable[object], str]]) -> ToolInputValidationError:
        """Build the error from pairs of a path and a message."""
        fields: dict[str, str] = {}
        for parts, message in faults:
            path = ".".join(map(str, parts))
            fields[path] = f"{fields[path]}, {message}" if path in fields else message
        return cls(fields)

    @classmethod
    def from_pydantic(cls, error: Any) -> ToolInputValidationError:
        """Build the error from Pydantic's, leaving out the input, which may be huge or secret."""
        return cls.at((fault["loc"], fault["msg"]) for fault in error.errors())
