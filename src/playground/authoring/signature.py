"""From a function's signature to a JSON Schema, and from JSON arguments to a call."""

from __future__ import annotations

import contextlib
import functools
import inspect
import json
import warnings
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from inspect import Parameter
from typing import Annotated, Any, Optional

from playground.authoring import hints
from playground.authoring.context import ToolContext
from playground.authoring.docstrings import parse_docstring
from playground.authoring.errors import ToolDefinitionError, ToolInputValidationError
from playground.authoring.schemas import Schema, with_items, without_titles
from playground.authoring.values import to_json
from playground.masking import EVERY_FIELD

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
_ABSENT = object()


def innermost(function: Any) -> Any:
    """The function that someone wrote, under any decorators, partials and bound methods."""
    while True:
        function = inspect.unwrap(function)
        if isinstance(function, functools.partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif not inspect.isroutine(function) and not inspect.isclass(function) and callable(function):
            return type(function).__call__
        else:
            return function


def is_async(function: Any) -> bool:
    """Judged from outside: a sync wrapper around an async function may run a loop of its own."""
    inner = function if inspect.isroutine(function) else innermost(function)
    return inspect.iscoroutinefunction(function) or (
        inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
    )


class Caller:
    """Calls a function with named values, whatever kinds of parameter it has."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.parameters = dict(inspect.signature(function).parameters)
        self.takes_any_name = any(p.kind is Parameter.VAR_KEYWORD for p in self.parameters.values())
        self.context_names = [name for name, p in self.parameters.items() if self._wants_context(p)]

    def _wants_context(self, parameter: Parameter) -> bool:
        try:
            hint = hints.resolve(parameter.annotation, innermost(self.function), parameter.name)
        except ToolDefinitionError:
            return False
        return any(each is ToolContext for each in hints.alternatives(hint))

    def __call__(self, values: dict[str, Any], context: ToolContext | None = None) -> Any:
        named: dict[str, Any] = values | dict.fromkeys(self.context_names, context or ToolContext())
        rest = next((n for n, p in self.parameters.items() if p.kind is Parameter.VAR_POSITIONAL), None)
        positional: list[Any] = []
        for name, parameter in self.parameters.items():
            if parameter.kind is Parameter.VAR_POSITIONAL:
                positional += named.pop(name, ())
            elif parameter.kind is Parameter.POSITIONAL_ONLY or (
                parameter.kind is Parameter.POSITIONAL_OR_KEYWORD and rest and values.get(rest)
            ):
                positional.append(named.pop(name, parameter.default))
        return self.function(*positional, **named)


@dataclass
class _Field:
    parameter: Parameter
    hint: Any
    default: Any


class Signature:
    """The schema and the validator that a function's hints and docstring describe.

    Args:
        function: The function.
        hidden: Parameters that something other than the model fills in.
        doc: A docstring to read in place of the function's own.
    """

    def __init__(self, function: Callable[..., Any], hidden: Collection[str] = (), doc: str | None = None) -> None:
        self.call = Caller(function)
        self.notes: list[str] = []
        self.secret_names: list[str] = []
        self._left_out: dict[str, _Field] = {}
        inner = innermost(function)
        self.docstring = parse_docstring(doc or inspect.getdoc(inner))
        self._extra: Any = None
        self._fields: dict[str, _Field] = {}
        for name, parameter in self.call.parameters.items():
            if name in hidden or name in self.call.context_names:
                continue
            try:
                hint = hints.resolve(parameter.annotation, inner, name)
            except ToolDefinitionError as error:
                if not _has_default(parameter):
                    raise
                self.notes.append(f"{name} is left out and keeps its default. {error}")
                self._left_out[name] = _Field(parameter, Any, parameter.default)
                continue
            if parameter.kind is not Parameter.VAR_KEYWORD:
                self._add_field(parameter, hint)
            elif (keys := hints.unpacked(hint)) is None:
                self._extra = hint
                self.secret_names += [EVERY_FIELD] * hints.holds_secret(hint)
            else:
                for key, (kind, required) in keys.items():
                    self._add_field(
                        Parameter(key, Parameter.KEYWORD_ONLY, default=Parameter.empty if required else _ABSENT), kind
                    )
        with warnings.catch_warnings(), _standard_typed_dicts():
            warnings.simplefilter("ignore")
            try:
                self._build()
            except Exception:
                self._drop_unusable_fields()
                self._build()

    def _add_field(self, parameter: Parameter, hint: Any) -> None:
        from pydantic import Field
        from pydantic.fields import FieldInfo

        base, metadata = hints.split_annotated(hint)
        infos = [item for item in (*metadata, parameter.default) if isinstance(item, FieldInfo)]
        checks = [item for item in metadata if not isinstance(item, (FieldInfo, str))]
        base, default = hints.eager(base), parameter.default
        if default is Parameter.empty or isinstance(default, FieldInfo):
            optional = None if type(None) in hints.alternatives(base) else Parameter.empty
            default = infos.pop() if infos and not infos[-1].is_required() else optional
        if parameter.kind is Parameter.VAR_POSITIONAL:
            base, default = list[base], []  # type: ignore[valid-type]
        elif (
            getattr(default, "default", default) is None
            and base is not Any
            and type(None) not in hints.alternatives(base)
        ):
            # Outside the checks, which were written for the other type alone.
            base, checks = Optional[Annotated[(base, *checks)] if checks else base], []  # noqa: UP045
        written = [item for item in metadata if isinstance(item, str)]
        description = written[0] if written else self.docstring.parameters.get(parameter.name)
        ours: dict[str, Any] = {"alias": parameter.name} | ({"description": description} if description else {})
        # Neutral field names, as Pydantic reserves some that are fine for a parameter.
        self._fields[f"field_{len(self._fields)}_"] = _Field(
            parameter, Annotated[(base, Field(**ours), *checks, *infos)], default
        )
        self.secret_names += [parameter.name] * hints.holds_secret(hint)

    def _build(self) -> None:
        from pydantic import TypeAdapter

        self._model = _model_of(self._fields)
        schema: Schema = with_items(without_titles(to_json(self._model.model_json_schema())))
        self._names = {*schema["properties"], *alias_names(self._model)}
        if self._extra is not None:
            self._extras = TypeAdapter(dict[str, self._extra])  # type: ignore[name-defined]
            extras = with_items(without_titles(self._extras.json_schema()))
            schema["additionalProperties"] = extras.get("additionalProperties", True)
            if "$defs" in extras:
                schema["$defs"] = schema.get("$defs", {}) | extras["$defs"]
        order = ("type", "properties", "required", "additionalProperties", "$defs")
        self.schema = {key: schema[key] for key in order if key in schema}

    def _drop_unusable_fields(self) -> None:
        for key, field in list(self._fields.items()):
            try:
                _model_of({key: field}).model_json_schema()
            except Exception as error:
                name, kind = field.parameter.name, inspect.formatannotation(field.parameter.annotation)
                if field.default is Parameter.empty:
                    raise ToolDefinitionError(
                        f"Parameter {name!r} has the type {kind}, which has no JSON form "
                        f"({str(error).partition('. ')[0].splitlines()[0]}). "
                        "Use a JSON type, a dataclass or a Pydantic model, or give it a default."
                    ) from error
                self.notes.append(f"{name} is left out and keeps its default: {kind} has no JSON form.")
                self._left_out[key] = self._fields.pop(key)

    def validate(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """The real objects that the function will get, by parameter name, defaults included."""
        from pydantic import ValidationError
        from pydantic.fields import FieldInfo

        known = {name: value for name, value in arguments.items() if name in self._names}
        others = {name: value for name, value in arguments.items() if name not in self._names}
        refused = [name for name in others if self._extra is None or self._is_reserved(name)]
        accepted = ", ".join(self.schema["properties"]) or "none"
        faults = dict.fromkeys(refused, f"Unknown argument (the parameters are: {accepted})")
        try:
            model = validated(self._model, known)
            extras = self._extras.validate_python(others) if others and not refused else {}
        except ValidationError as error:
            faults = ToolInputValidationError.from_pydantic(error).fields | faults
        if faults:
            raise ToolInputValidationError(faults)
        values = {}
        for key, field in self._fields.items():
            given = key in model.model_fields_set or isinstance(field.default, FieldInfo)
            # The function's own default, not Pydantic's copy: sentinels are compared by identity.
            values[field.parameter.name] = getattr(model, key) if given else field.default
        for field in self._left_out.values():
            if isinstance(field.default, FieldInfo):
                values[field.parameter.name] = field.default.get_default(call_default_factory=True)
        return {name: value for name, value in values.items() if value is not _ABSENT} | extras

    def _is_reserved(self, name: str) -> bool:
        return name in self.call.parameters and self.call.parameters[name].kind not in _VARIADIC


def _has_default(parameter: Parameter) -> bool:
    from pydantic.fields import FieldInfo

    default = parameter.default
    return not default.is_required() if isinstance(default, FieldInfo) else default is not Parameter.empty


def alias_names(model: Any) -> Iterator[str]:
    """The keys that `AliasChoices` and `AliasPath` read, of which a schema shows one at most."""
    for field in model.model_fields.values():
        for choice in getattr(field.validation_alias, "choices", [field.validation_alias]):
            if choice is not None:
                yield getattr(choice, "path", [choice])[0]


def validated(model: Any, arguments: dict[str, Any]) -> Any:
    """A strict model takes a date as text only from JSON, which is where these arguments came from."""
    from pydantic import ValidationError

    try:
        return model.model_validate(arguments)
    except ValidationError as error:
        with contextlib.suppress(ValueError, TypeError):
            return model.model_validate_json(json.dumps(arguments))
        raise error


def _model_of(fields: dict[str, _Field]) -> Any:
    from pydantic import ConfigDict, create_model

    definitions: dict[str, Any] = {
        key: (field.hint, ... if field.default is Parameter.empty else field.default) for key, field in fields.items()
    }
    return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **definitions)


@contextlib.contextmanager
def _standard_typed_dicts() -> Iterator[None]:
    """Let Pydantic read `typing.TypedDict` before Python 3.12, at any depth.

    It refuses them there because it cannot see their bases' configuration, which plain tools never set.
    """
    from pydantic._internal import _generate_schema

    switches = vars(_generate_schema)
    before = switches.get("_SUPPORTS_TYPEDDICT")
    switches["_SUPPORTS_TYPEDDICT"] = True
    try:
        yield
    finally:
        switches["_SUPPORTS_TYPEDDICT"] = before
