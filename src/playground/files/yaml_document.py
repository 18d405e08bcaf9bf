"""YAML files that people write and the playground edits: cases and evals. A fault names its line and field."""

from __future__ import annotations

import io
import math
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import RoundTripConstructor, SafeConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarbool import ScalarBoolean
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from playground.errors import UsageError, suggestion
from playground.files.data_paths import Steps, dotted
from playground.files.text_files import read_text, write_whole
from playground.text import visible

_MOST_VALUES = 2_000_000  # aliases can make a small file unfold without end
_BLOCK = re.compile(r"\S.*\n.*\S\n?", re.DOTALL)
_EXPECTED = {
    "string_type": "must be text. Put it in quotes.",
    "list_type": "must be a list.",
    "dict_type": "must be a mapping of names to values.",
    "model_type": "must be a mapping of names to values.",
    "too_short": "must not be empty.",
    "missing": "is missing.",
}


class Shape(BaseModel):
    """A part of a document. A misspelt field is an error, as ignoring it would weaken a test unseen."""

    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


S = TypeVar("S", bound=Shape)


class _JsonConstructor(RoundTripConstructor):
    """Tools take and give JSON, which has no dates: 2026-01-12 is text."""


_JsonConstructor.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: str(node.value))
# The loader that keeps a float's spelling can change its last digit on the way out.
_JsonConstructor.add_constructor("tag:yaml.org,2002:float", SafeConstructor.construct_yaml_float)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Constructor = _JsonConstructor
    yaml.preserve_quotes, yaml.width = True, 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


class Document:
    """A file's contents in `tree`, which keeps the comments and the layout through an edit."""

    def __init__(self, path: Path, tree: Any) -> None:
        self.path = path
        self.tree = tree
        self._place = path.absolute()
        self._room = _MOST_VALUES

    @classmethod
    def new(cls, path: Path, data: dict[str, Any], comment: str) -> Document:
        tree = CommentedMap(readable(data))
        tree.yaml_set_start_comment(comment)
        return cls(path, tree)

    @classmethod
    def read(cls, path: Path) -> Document:
        text = read_text(path)
        try:
            return cls(path, _yaml().load(text))
        except YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            line = mark.line + 1 if mark else text[: getattr(error, "position", 0)].count("\n") + 1
            cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
            if (opened := getattr(error, "context_mark", None)) and opened.line + 1 != line:
                cause += f" ({getattr(error, 'context', '')} that began on line {opened.line + 1})"
            raise UsageError(f"{path}:{line}: this is not valid YAML: {cause}.") from None
        except (RecursionError, ValueError, TypeError) as error:
            raise UsageError(f"{path}: this is not usable YAML: {error}.") from None

    def save(self) -> None:
        text = io.StringIO()
        _yaml().dump(self.tree, text)
        write_whole(self._place, text.getvalue())

    def parse(self, shape: type[S], *inner: type[Shape]) -> S:
        """`inner` are the shapes inside, whose field names are suggested for a misspelt one."""
        self._room = _MOST_VALUES
        try:
            return shape.model_validate(self._plain(self.tree, ()))
        except RecursionError:
            raise self.fault((), "is nested too deeply.") from None
        except ValidationError as error:
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            if first["type"] == "extra_forbidden":
                name = str(first["loc"][-1])
                names = {field for each in inner for field in each.model_fields} | set(shape.model_fields)
                message = "does not belong here." if name in names else f"is not a field.{suggestion(name, names)}"
            else:
                said = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
                message = _EXPECTED.get(first["type"], f"{said}.")
            raise self.fault(first["loc"], message) from None

    def fault(self, steps: Steps, message: str) -> UsageError:
        return UsageError(f"{self.path}:{self.line(steps)}: {dotted(steps) or 'the file'} {message}")

    def line(self, steps: Steps) -> int:
        """The line of a field, or of the nearest thing around it that is there."""
        node, line = self.tree, 0
        for step in steps:
            places = node.lc.data if isinstance(node, CommentedMap | CommentedSeq) else None
            if not places or step not in places:
                break
            node, line = node[step], places[step][0]
        return line + 1

    def _plain(self, node: Any, steps: Steps) -> Any:
        self._room -= 1
        if self._room < 0:
            raise self.fault((), f"holds more than {_MOST_VALUES:,} values.")
        if isinstance(node, dict):
            if not all(isinstance(key, str | int) and not isinstance(key, bool) for key in node):
                raise self.fault(steps, "has a name that is not text. Put it in quotes.")
            return {str(key): self._plain(item, (*steps, key)) for key, item in node.items()}
        if isinstance(node, list):
            return [self._plain(item, (*steps, index)) for index, item in enumerate(node)]
        if isinstance(node, bool | ScalarBoolean):
            return bool(node)
        for kind in (str, int, float):
            if isinstance(node, kind) and (kind is not float or math.isfinite(node)):  # type: ignore[arg-type]
                return kind(node)
        if node is not None:
            raise self.fault(steps, "is not a JSON value. Put it in quotes.")
        return None


def readable(value: Any) -> Any:
    """JSON data made ready for a tree: lines of text as a block, and hidden characters as escapes."""
    if isinstance(value, dict):
        return {_quoted_if_odd(key): readable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [readable(item) for item in value]
    if isinstance(value, float):
        return float(value)  # YAML has no form for a subclass
    if isinstance(value, str) and _BLOCK.fullmatch(value) and value.replace("\n", "").isprintable():
        # An editor that trims line ends would change a block.
        return DoubleQuotedScalarString(value) if " \n" in value else LiteralScalarString(value)
    return _quoted_if_odd(value) if isinstance(value, str) else value


def _quoted_if_odd(text: str) -> str:
    return text if text.isprintable() and visible(text) == text else DoubleQuotedScalarString(text)
