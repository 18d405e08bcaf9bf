"""Finding what is broken in the schema that a framework would send, and mending it in the open."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Any

from playground.authoring.errors import ToolDefinitionError
from playground.authoring.schemas import Schema, follow, subschemas
from playground.authoring.signature import Signature
from playground.authoring.values import to_json
from playground.worker.binding import Binding

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_MEANT = {"str": "string", "int": "integer", "float": "number", "bool": "boolean", "list": "array", "dict": "object"}
_DEPTH = 8


def mend(binding: Binding, hinted: Callable[..., Any] | None = None, hidden: Collection[str] = ()) -> None:
    """Make the binding's schema usable. Each change gets a note, and the schema as it was is kept.

    Args:
        hinted: The function, if the framework made the schema from its type hints. The two are then compared.
        hidden: Its parameters that are meant to be missing from the schema.
    """
    sent = to_json(binding.schema)
    schema = binding.schema = copy.deepcopy(sent)
    notes = [*_hoist_definitions(schema), *_mend_keywords(schema)]
    if hinted is not None:
        notes += _compare(schema, hinted, hidden)
    notes += [*_cut_dangling(schema), *_declare_required(schema)]
    binding.notes += dict.fromkeys(notes)
    if schema != sent:
        binding.original_schema = sent


def hinted_schema(function: Callable[..., Any], hidden: Collection[str] = ()) -> tuple[Schema, list[str]]:
    """The schema of the type hints, without the parameters whose hints are unusable, and a note on each of those."""
    try:
        signature = Signature(function, hidden)
        # The framework's own schema may still have such a parameter, so only the cause is passed on.
        causes = (note.partition(" keeps its default. ")[2] for note in signature.notes)
        return signature.schema, list(filter(None, causes))
    except ToolDefinitionError:
        names = set(inspect.signature(function).parameters)
    faults = {}
    for name in sorted(names - set(hidden)):
        try:
            Signature(function, names - {name})
        except ToolDefinitionError as error:
            faults[name] = str(error)
    return Signature(function, {*hidden, *faults}).schema, list(faults.values())


def _dangles(each: Schema, root: Schema) -> bool:
    reference = each.get("$ref")
    return isinstance(reference, str) and reference.startswith("#") and follow(each, root) is each


def _hoist_definitions(schema: Schema) -> list[str]:
    if not any(_dangles(each, schema) for each in subschemas(schema)):
        return []
    moved = []
    for each in list(subschemas(schema))[1:]:
        for name, definition in each.pop("$defs", {}).items():
            schema.setdefault("$defs", {}).setdefault(name, definition)
            moved.append(name)
    names = ", ".join(dict.fromkeys(moved))
    return [f"Dangling $ref: the $defs of {names} sat inside a property. They were moved to the root."] if moved else []


def _mend_keywords(schema: Schema) -> list[str]:
    notes = []
    for each in subschemas(schema):
        kinds = each.get("type", [])
        kinds = kinds if isinstance(kinds, list) else [kinds]
        for kind in [kind for kind in kinds if kind not in _TYPES]:
            spelled = str(kind).strip().lower()  # Gemini writes OBJECT
            meant = spelled if spelled in _TYPES else _MEANT.get(spelled)
            notes.append(f"{kind!r} is not a JSON Schema type. It was read as {meant or 'any value'}.")
            kinds = [meant if other == kind else other for other in kinds] if meant else []
            each["type"] = kinds[0] if len(kinds) == 1 else kinds
            if not kinds:
                del each["type"]
        if each.get("nullable") is True:
            del each["nullable"]
            notes.append('"nullable" is not JSON Schema. It was rewritten as a type that allows null.')
            if kinds and "null" not in kinds:
                each["type"] = [*kinds, "null"]
            for keyword, null in ("enum", None), ("anyOf", {"type": "null"}):
                if null not in each.get(keyword, [null]):
                    each[keyword].append(null)
    if "type" not in schema and "$ref" not in schema:
        schema["type"] = "object"
        notes.append('The schema had no type, which providers refuse. It was given "type": "object".')
    return notes


def _compare(schema: Schema, function: Callable[..., Any], hidden: Collection[str]) -> list[str]:
    true, notes = hinted_schema(function, hidden)
    properties = schema.setdefault("properties", {})
    replaced = False
    for name, parameter in inspect.signature(function).parameters.items():
        sent, meant = properties.get(name), true["properties"].get(name)
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            if properties.pop(name, None) is not None:
                schema["required"] = [each for each in schema.get("required", []) if each != name]
                notes.append(f"{parameter} was listed as one argument called {name!r}. It was removed.")
            continue
        if meant is None:
            continue
        if sent is None:
            notes.append(f"The parameter {name!r} was lost from the schema. It was restored from its type hint.")
        elif _is_fair_guess(sent, parameter) or not (fault := _difference(sent, meant, schema, true, name)):
            continue
        else:
            notes.append(f"{fault} The schema now follows the function.")
        kept = {key: value for key, value in (sent or {}).items() if key in ("description", "default")}
        properties[name], replaced = meant | kept, True
    if replaced and "$defs" in true:
        schema["$defs"] = schema.get("$defs", {}) | true["$defs"]
    return notes


def _is_fair_guess(sent: Schema, parameter: Parameter) -> bool:
    """Text is the usual guess for a parameter with no hint, and holds unless the default says otherwise."""
    default = parameter.default
    could_be_text = default is Parameter.empty or default is None or isinstance(default, str)
    return parameter.annotation is Parameter.empty and sent.get("type") == "string" and could_be_text


def _branches(schema: Any, root: Schema) -> list[Schema]:
    schema = follow(schema, root)
    options = schema.get("anyOf") or schema.get("oneOf")
    if options:
        return [branch for option in options for branch in _branches(option, root)]
    kinds = schema.get("type")
    return [schema | {"type": kind} for kind in (kinds if isinstance(kinds, list) else [kinds]) if kind != "null"]


def _difference(sent: Any, meant: Any, sent_root: Schema, meant_root: Schema, path: str) -> str | None:
    """The first way in which `sent` turns away, or fails to ask for, a value that the hint describes."""
    offered, wanted = _branches(sent, sent_root), _branches(meant, meant_root)
    if any("$ref" in branch for branch in offered):
        return f"Dangling $ref in {path!r}."
    offered_kinds, wanted_kinds = ([branch["type"] for branch in each] for each in (offered, wanted))
    if None in offered_kinds or path.count(".") + path.count("[") > _DEPTH:
        return None
    if not all(kind in offered_kinds or (kind == "integer" and "number" in offered_kinds) for kind in wanted_kinds):
        said, taken = (" or ".join(kind or "any value" for kind in each) for each in (offered_kinds, wanted_kinds))
        return f"Wrong type: {path!r} was sent as {said}, but the function takes {taken}."
    if len(offered) != 1 or len(wanted) != 1:
        return None
    (one,), (other,) = offered, wanted
    pairs = [(one[key], other[key], f"{path}[]") for key in ("items",) if key in one and other.get(key)]
    for name, child in other.get("properties", {}).items() if "properties" in one else ():
        if name not in one["properties"]:
            return f"The field '{path}.{name}' was lost from the schema."
        pairs.append((one["properties"][name], child, f"{path}.{name}"))
    return next(filter(None, (_difference(a, b, sent_root, meant_root, where) for a, b, where in pairs)), None)


def _cut_dangling(schema: Schema) -> list[str]:
    return [
        f"Dangling $ref: nothing is at {each.pop('$ref')}. Any value is accepted there."
        for each in list(subschemas(schema))
        if _dangles(each, schema)
    ]


def _declare_required(schema: Schema) -> list[str]:
    required = schema.get("required")
    if not isinstance(required, list) or not isinstance(schema.get("properties"), dict):
        return []
    lost = [name for name in required if isinstance(name, str) and name not in schema["properties"]]
    schema["properties"] |= {name: {} for name in lost}
    return [f"{name!r} was required but not among the properties. It was added, with any type." for name in lost]
