"""The conversation as a model is sent it. Requests are not stored: these functions rebuild them exactly."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from playground.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions.entries import NEVER_RAN, Entry, Prompt, Step
from playground.sessions.timeline import Branch, Timeline
from playground.text import strict_json

ChatMessage = dict[str, Any]


def offered(config: ev.ModelConfig, tools: dict[str, ToolSpec]) -> list[ToolSpec]:
    return [spec for name, spec in tools.items() if name not in config.withheld]


def system_prompt(config: ev.ModelConfig, tools: dict[str, ToolSpec]) -> str:
    contexts = [spec.prompt_context for spec in offered(config, tools)] if config.prompt_context else []
    return "\n\n".join(filter(None, dict.fromkeys([config.system, *contexts])))


def messages(timeline: Timeline, branch: Branch | None = None, before: Step | None = None) -> list[ChatMessage]:
    """OpenAI chat messages in which every call has exactly one answer.

    With `before`, those that its request held. Otherwise the whole branch, by default the current one.
    """
    branch = timeline.branches[before.branch] if before else branch or timeline.branch
    latest = before or next((entry for entry in reversed(branch.entries) if isinstance(entry, Step)), None)
    system = system_prompt(latest.config, latest.tools) if latest else ""
    history: list[ChatMessage] = [{"role": "system", "content": system}] if system else []
    for entry in branch.entries:
        if entry is before:
            break
        history += messages_of(timeline, branch, entry)
    return history


def messages_of(timeline: Timeline, branch: Branch, entry: Entry) -> Iterator[ChatMessage]:
    """What one entry adds to a branch's conversation. A reply brings the answers to its calls."""
    if isinstance(entry, Prompt):
        yield {"role": "user", "content": entry.text}
    elif isinstance(entry, Step) and (reply := entry.reply) and not reply.error:
        if reply.text or reply.tool_calls:
            yield assistant_message(reply)
        for asked in reply.tool_calls:
            call = timeline.calls.get(branch.answers.get(asked.id, asked.id))
            yield {"role": "tool", "tool_call_id": asked.id, "content": call.sent if call else NEVER_RAN}


def assistant_message(reply: ev.Replied) -> ChatMessage:
    message: ChatMessage = {"role": "assistant", "content": reply.text or None, **reply.extra}
    if reply.tool_calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name or "unnamed", "arguments": _sendable(call.arguments)},
                **call.extra,
            }
            for call in reply.tool_calls
        ]
    return message


def _sendable(arguments: str) -> str:
    """Providers refuse a history whose arguments are not a JSON object. The call's answer quotes the original."""
    with contextlib.suppress(ValueError):
        if isinstance(strict_json(arguments), dict):
            return arguments
    return "{}"


def request(timeline: Timeline, step: Step) -> dict[str, Any]:
    """The keyword arguments that LiteLLM is given for a step, apart from credentials."""
    config = step.config
    options = config.model_dump(
        include={"api_base", "temperature", "max_tokens", "reasoning_effort"}, exclude_none=True
    )
    given: dict[str, Any] = {"model": config.model, "messages": messages(timeline, before=step), **options}
    if tools := offered(config, step.tools):
        given["tools"] = [spec.as_openai() for spec in tools]
        if choice := _tool_choice(config.tool_choice, given["messages"]):
            given["tool_choice"] = choice
    return given | {"stream": True, "stream_options": {"include_usage": True}}


def _tool_choice(choice: str, history: list[ChatMessage]) -> str | dict[str, Any] | None:
    if choice == "none":
        return choice
    # A forced choice holds for the first request of a turn. After that the model must be free to answer.
    if choice == "auto" or (history and history[-1]["role"] == "tool"):
        return None
    return choice if choice == "required" else {"type": "function", "function": {"name": choice}}
