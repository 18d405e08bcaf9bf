"""What providers refuse, or are not told, outside their strict modes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator

from playground.authoring.schemas import Schema
from playground.checks.findings import Fault
from playground.checks.gemini import losses
from playground.checks.schema_parts import UNIONS, parts, types
from playground.ipc.definition import ToolSpec

_NAMES = {
    "OpenAI": r"[a-zA-Z0-9_-]{1,64}",
    "Anthropic": r"[a-zA-Z0-9_-]{1,128}",
    "Gemini": r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}",
    "Bedrock": r"[a-zA-Z0-9_-]{1,64}",
}
_PORTABLE = re.compile(r"[a-zA-Z][a-zA-Z0-9_-]{0,63}")
_RENAMED_FOR = ("Anthropic", "Bedrock")
_GEMINI_PARAMETER = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]{0,63}")
ANTHROPIC_PARAMETER = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_MOST_TOOLS = {"OpenAI": 128, "Gemini": 512}
_OPENAI_DESCRIPTION = 1024


def of_name(spec: ToolSpec) -> Iterator[Fault]:
    if _PORTABLE.fullmatch(spec.name):
        return
    unfit = [provider for provider, pattern in _NAMES.items() if not re.fullmatch(pattern, spec.name)]
    refusing = " and ".join(each for each in unfit if each not in _RENAMED_FOR)
    renamed = " and ".join(each for each in unfit if each in _RENAMED_FOR)
    effects = [refusing and f"it is refused by {refusing}", renamed and f"LiteLLM changes it for {renamed}"]
    yield Fault(
        "portable-name",
        f"The name is not portable: {'; '.join(filter(None, effects)) or 'it does not begin with a letter'}.",
        "Use a letter, then up to 63 letters, digits, _ or -.",
    )


def of_schema(spec: ToolSpec, providers: Collection[str], for_gemini: Schema | None) -> Iterator[Fault]:
    root = spec.input_schema
    if union := next((keyword for keyword in UNIONS if keyword in root), None):
        message = f"The schema has {union} at its root. OpenAI refuses that, and LiteLLM removes it for Anthropic."
        yield Fault("portable-root", message, "Make the root a plain object, with the union in a property.")
    elif types(root) not in ([], ["object"]):
        message = "The schema's root is not an object, which providers refuse: arguments are always named."
        yield Fault("portable-root", message, "Make the root an object, with this value as a property.")
    for part in parts(root):
        if "array" in types(part.schema) and "items" not in part.schema:
            message = f"{part.path or 'The root'} is an array without items, which OpenAI refuses."
            fix = "Give it items. In a framework's tool, use a list or a model in place of a tuple."
            yield Fault("portable-array", message, fix, part.path)
    for name in root.get("properties", {}):
        if not ANTHROPIC_PARAMETER.fullmatch(name):
            message = f"Anthropic refuses {name!r} as the name of a parameter."
            yield Fault("portable-parameter-name", message, "Use up to 64 ASCII letters, digits, _, . or -.", name)
    yield from _for_gemini(spec, for_gemini, "gemini" in providers)
    if "openai" in providers and len(spec.description) > _OPENAI_DESCRIPTION:
        yield Fault(
            "openai-description",
            f"The description has {len(spec.description):,} characters. "
            f"OpenAI's API has refused more than {_OPENAI_DESCRIPTION:,}, though it states no limit now.",
            "Shorten it, or move the detail to prompt_context.",
        )


def _for_gemini(spec: ToolSpec, sent: Schema | None, in_full: bool) -> Iterator[Fault]:
    dropped: dict[str, list[str]] = {}
    for loss in dict.fromkeys(losses(spec.input_schema, sent, spec.input_schema) if sent else ()):
        if loss.shape:
            yield Fault(
                "gemini-loses-parameter",
                f"On the way to Gemini, {loss.path or 'the schema'} is lost: {loss.what}. The model has to guess it.",
                "Rename it." if loss.path.endswith("strict") else "Use plain fields, lists of one type, or anyOf.",
                loss.path,
            )
        else:
            dropped.setdefault(loss.path, []).append(loss.what)
    if not in_full:
        return
    for path, keywords in dropped.items():
        yield Fault(
            "gemini-drops-constraint",
            f"On the way to Gemini, {path or 'the schema'} loses {', '.join(keywords)}, "
            "so the model may send what the tool refuses.",
            "Say the constraint in the description too, then switch this finding off.",
            path,
        )
    for part in parts(spec.input_schema):
        if part.name and not _GEMINI_PARAMETER.fullmatch(part.name):
            message = f"Gemini does not allow {part.name!r} as the name of a parameter."
            yield Fault(
                "gemini-parameter-name", message, "Use up to 64 letters, digits or _, no digit first.", part.path
            )


def of_count(tools: int) -> Iterator[Fault]:
    if limits := [f"{provider} takes {most}" for provider, most in _MOST_TOOLS.items() if tools > most]:
        yield Fault(
            "too-many-tools",
            f"There are {tools:,} tools, and {' and '.join(limits)}. A request with more is refused.",
            "Offer fewer at a time: narrow --tools, or withhold some in the app.",
        )
