"""The conversation as a model is sent it. Requests are not stored: these functions rebuild them exactly."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import re
from collections.abc import Iterator
from typing import Any

from playground.ipc.definition import AGENT_OPTIONS, ToolSpec
from playground.masking.secrets import MASK
from playground.sessions import events as ev
from playground.sessions import reasoning
from playground.sessions.entries import NEVER_RAN, Branch, Entry, Prompt, Step
from playground.sessions.masker import NOT_TRACED, is_masked
from playground.sessions.pictures import for_provider, with_pictures
from playground.sessions.providers import is_local, is_ollama, provider, vendor
from playground.sessions.timeline import Timeline
from playground.text import as_json, count, strict_json

ChatMessage = dict[str, Any]

CHOICES = ("auto", "none", "required")
"""The values of `tool_choice` that do not name a tool."""

# OpenAI takes ids of 40 characters at most, Anthropic only these characters, and Mistral exactly nine.
_PORTABLE_ID = re.compile(r"[a-zA-Z0-9_-]{1,40}")
_MISTRAL_ID = re.compile(r"[a-zA-Z0-9]{9}")

# LiteLLM sends these, or may, to the Responses API, which makes a tool strict unless told otherwise.
_MAY_USE_RESPONSES = re.compile(r"^azure|responses/|gpt-(?:[5-9]|[1-9]\d\b)|codex|\bo\d-(?:pro|deep)")


def offered(config: ev.ModelConfig, tools: dict[str, ToolSpec]) -> list[ToolSpec]:
    return [spec for name, spec in tools.items() if name not in config.withheld]


def system_prompt(config: ev.ModelConfig, tools: dict[str, ToolSpec]) -> str:
    contexts = [spec.prompt_context for spec in offered(config, tools)] if config.prompt_context else []
    return "\n\n".join(filter(None, dict.fromkeys([config.system, *contexts])))


def messages(timeline: Timeline, branch: Branch | None = None, before: Step | None = None) -> list[ChatMessage]:
    """OpenAI chat messages in which every call has exactly one answer.

    With `before`, those that its request held. Otherwise the whole branch, by default the current one.
    """
    return list(each_message(timeline, branch, before))


def each_message(timeline: Timeline, branch: Branch | None = None, before: Step | None = None) -> Iterator[ChatMessage]:
    branch = timeline.branches[before.branch] if before else branch or timeline.branch
    latest = before or next((entry for entry in reversed(branch.entries) if isinstance(entry, Step)), None)
    system = system_prompt(latest.config, latest.tools) if latest else ""
    if system:
        yield {"role": "system", "content": system}
    stale = set(_earlier_replies(timeline, before)[: _stale_replies(timeline, before)]) if before else set()
    target, sees = (before.config, before.sees) if before else (None, False)
    for entry in branch.entries:
        if entry is before:
            break
        yield from messages_of(timeline, branch, entry, target, entry not in stale, sees)


def messages_of(
    timeline: Timeline,
    branch: Branch,
    entry: Entry,
    target: ev.ModelConfig | None = None,
    thinking: bool = True,
    sees: bool = False,
) -> Iterator[ChatMessage]:
    """What one entry adds to a branch's conversation. A reply brings the answers to its calls.

    A reply from another provider than `target`'s is put in a form that `target` accepts.
    """
    if isinstance(entry, Prompt):
        yield {"role": "user", "content": entry.text}
    elif isinstance(entry, Step) and (reply := entry.reply) and not reply.error:
        reply = _with_adopted_calls(entry, reply, branch)
        is_own = target is None or _same_provider(entry.config, target)
        sent = _portable(reply, target) if target and not is_own else reply
        if reply.text or reply.tool_calls:
            message = assistant_message(sent if thinking else reasoning.without_thinking(sent))
            if target:
                message |= reasoning.plain_reasoning(reply, target.model or "", is_own)
            yield from reasoning.in_order(message, reply.cuts if target else ())
        for asked, named in zip(reply.tool_calls, sent.tool_calls, strict=True):
            call = timeline.calls.get(branch.answers.get(asked.id, asked.id))
            text = call.sent if call else NEVER_RAN
            content = with_pictures(text, call.attachments) if call and sees else text
            yield {"role": "tool", "tool_call_id": named.id, "content": content}


def _with_adopted_calls(step: Step, reply: ev.Replied, branch: Branch) -> ev.Replied:
    calls = [
        ev.ToolCall(id=call.id, name=call.tool, arguments=as_json(call.proposed.arguments or {}))
        for call in step.adopted
        if call in branch.entries
    ]
    return reply.replace(tool_calls=calls) if calls else reply


def _earlier_replies(timeline: Timeline, step: Step) -> list[Step]:
    """The steps whose replies are in this one's request."""
    earlier = []
    for entry in timeline.branches[step.branch].entries:
        if entry is step:
            break
        if isinstance(entry, Step) and (reply := entry.reply) and not reply.error and (reply.text or reply.tool_calls):
            earlier.append(entry)
    return earlier


def _stale_replies(timeline: Timeline, step: Step) -> int:
    """How many of the first replies must go without their thinking.

    Claude binds a thinking block to the system prompt, the tools and the messages before it, earlier blocks included.
    So a change costs every block up to there, for good, and the blocks that come after it stay valid.
    """
    if step.reply:
        return step.reply.thinking_left_out
    if vendor(step.config.model or "") != "anthropic":
        return 0
    stale, masks, setup = 0, _masks_before(timeline, step), _setup(step)
    for number, earlier in enumerate(_earlier_replies(timeline, step), 1):
        assert earlier.reply
        is_unchanged = (
            _same_provider(earlier.config, step.config)
            and ((earlier.tools is step.tools and earlier.config is step.config) or _setup(earlier) == setup)
            # A resumed session has masks where the model was sent values.
            and masks[earlier] == earlier.reply.masks_sent
            and not is_masked(earlier.reply.extra)
        )
        if not is_unchanged:
            stale = number
    return stale


def _setup(step: Step) -> str:
    tools = [spec.as_openai() for spec in offered(step.config, step.tools)]
    return as_json([system_prompt(step.config, step.tools), tools])


def _masks_before(timeline: Timeline, step: Step) -> dict[Entry, int]:
    """For each entry up to this step, the masked values in the messages before it. A hash would give secrets away."""
    branch, total = timeline.branches[step.branch], 0
    masks: dict[Entry, int] = {}
    for entry in branch.entries:
        if entry is step:
            break
        masks[entry] = total
        text = str(list(messages_of(timeline, branch, entry, thinking=False)))
        total += text.count(MASK) + text.count(NOT_TRACED)
    return masks | {step: total}


def record_of(timeline: Timeline, step: Step) -> dict[str, int]:
    """The fields of a step's reply that later requests, and the rebuilding of its own, depend on."""
    if vendor(step.config.model or "") != "anthropic":
        return {}
    return {"thinking_left_out": _stale_replies(timeline, step), "masks_sent": _masks_before(timeline, step)[step]}


def left_out(timeline: Timeline, step: Step) -> list[str]:
    """What a step's request had to do without, and why."""
    stale, changed, foreign = _stale_replies(timeline, step), 0, 0
    for number, earlier in enumerate(_earlier_replies(timeline, step)):
        assert earlier.reply
        if not _same_provider(earlier.config, step.config):
            foreign += bool(
                earlier.reply.extra or earlier.reply.reasoning or any(each.extra for each in earlier.reply.tool_calls)
            )
        elif number < stale:
            changed += reasoning.has_thinking(earlier.reply)
    notes = []
    if changed:
        notes.append(
            f"Reasoning was left out of {count(changed, 'earlier message')}: Claude accepts it only with the tools, "
            "system prompt and messages that it was written under, and those have changed or been masked."
        )
    if foreign:
        notes.append(f"Reasoning was left out of {count(foreign, 'earlier message')}: another provider wrote it.")
    if obstacle := _obstacle_to_thinking(timeline, step):
        notes.append(f"Reasoning effort was left out: {obstacle}.")
    return notes


def _same_provider(one: ev.ModelConfig, other: ev.ModelConfig) -> bool:
    def identity(config: ev.ModelConfig) -> tuple[str, str | None]:
        model = config.model or ""
        if provider(model) == "openrouter":
            return "openrouter", model.split("/")[1]  # the maker, who alone can read its encrypted reasoning
        return provider(model), config.api_base if provider(model) == "openai" else vendor(model)

    return identity(one) == identity(other)


def _portable(reply: ev.Replied, target: ev.ModelConfig) -> ev.Replied:
    """The reply without the signed reasoning that only its own provider can read, and with ids that fit."""
    fits = (_MISTRAL_ID if vendor(target.model or "") == "mistral" else _PORTABLE_ID).fullmatch
    calls = [
        ev.ToolCall(
            id=call.id if fits(call.id) else hashlib.sha256(ascii(call.id).encode()).hexdigest()[:9],
            name=call.name,
            arguments=call.arguments,
        )
        for call in reply.tool_calls
    ]
    return reply.replace(tool_calls=calls, extra={})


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


def request(timeline: Timeline, step: Step, context: int | None = None, first: int | None = None) -> dict[str, Any]:
    """The keyword arguments that LiteLLM is given for a step, apart from credentials.

    `context` is the size to ask Ollama for. A step that has its reply remembers it.
    With `first`, only that many messages are built, for a reader that needs no more.
    """
    config, model = step.config, step.config.model or ""
    chosen = config.as_dict("api_base", "temperature", "max_tokens", "reasoning_effort")
    options = {name: value for name, value in chosen.items() if value is not None}
    agents_own = {name: value for name, value in config.options.items() if name in AGENT_OPTIONS}
    given: dict[str, Any] = {
        "model": config.model,
        "messages": list(itertools.islice(each_message(timeline, before=step), first)),
        **agents_own,
        **options,
    }
    if is_local(model):
        given.pop("api_base", None)  # its server's address changes with each run, and is added with the key
    if is_ollama(model) and (context := step.reply.context_limit if step.reply else context):
        given["num_ctx"] = context
    is_any_model = is_local(model) or provider(model) == "azure" or (config.api_base and provider(model) == "openai")
    if _obstacle_to_thinking(timeline, step):
        del given["reasoning_effort"]
    elif config.reasoning_effort and is_any_model:
        given["allowed_openai_params"] = ["reasoning_effort"]  # LiteLLM cannot know what such a server takes
    tools = offered(config, step.tools)
    choice = "required" if step.requires_call else _tool_choice(config.tool_choice, given["messages"])
    if is_local(model) or is_ollama(model):
        tools, choice = _narrowed(config, tools, choice)
    if not tools:
        given.pop("parallel_tool_calls", None)
    if tools:
        given["tools"] = [spec.as_openai() for spec in tools]
        if provider(model) in ("openai", "azure", "azure_ai") and _MAY_USE_RESPONSES.search(model):
            for tool in given["tools"]:
                tool["function"].setdefault("strict", False)
        if choice:
            given["tool_choice"] = choice if choice in CHOICES else {"type": "function", "function": {"name": choice}}
    _use_aliases(given, aliases(step.tools))
    given["messages"] = for_provider(given["messages"], model)
    return given | {"stream": True, "stream_options": {"include_usage": True}}


def aliases(tools: dict[str, ToolSpec]) -> dict[str, str]:
    """By its own name, the name under which a tool is offered, where they differ. No two tools get the same."""
    found: dict[str, str] = {}
    for name, spec in tools.items():
        if spec.alias:
            is_taken = spec.alias in tools or spec.alias in found.values()
            found[name] = (
                f"{spec.alias[:59]}_{hashlib.sha256(name.encode()).hexdigest()[:4]}" if is_taken else spec.alias
            )
    return found


def _use_aliases(given: dict[str, Any], names: dict[str, str]) -> None:
    calls = [call for message in given["messages"] for call in message.get("tool_calls", ())] if names else []
    for each in [*given.get("tools", ()), given.get("tool_choice"), *calls]:
        if isinstance(each, dict) and each["function"]["name"] in names:
            each["function"]["name"] = names[each["function"]["name"]]


def next_request(timeline: Timeline, tools: dict[str, ToolSpec]) -> dict[str, Any]:
    """The request that would be made now, with these tools."""
    branch = timeline.branch
    return request(timeline, Step("", 0, branch.turn, branch.id, branch.config, tools))


def _tool_choice(choice: str, history: list[ChatMessage]) -> str | None:
    # A forced choice holds for the first request of a turn. After that the model must be free to answer.
    in_turn = bool(history) and history[-1]["role"] == "tool"
    return None if choice == "auto" or (in_turn and choice != "none") else choice


def _narrowed(config: ev.ModelConfig, tools: list[ToolSpec], choice: str | None) -> tuple[list[ToolSpec], str | None]:
    """llama.cpp cannot be told which tool to call, and Ollama has no tool choice. Offering less comes closest."""
    if choice and choice not in CHOICES:
        tools, choice = [spec for spec in tools if spec.name == choice], "required"
    if is_ollama(config.model):
        return [] if choice == "none" else tools, None
    return tools, choice


def _obstacle_to_thinking(timeline: Timeline, step: Step) -> str:
    """Why Anthropic would refuse this request with its reasoning effort. Empty if it would not."""
    config = step.config
    if config.reasoning_effort in (None, "none") or vendor(config.model or "") != "anthropic":
        return ""
    forced = "Claude cannot think when it is made to call a tool"
    if step.requires_call:
        return forced
    for number, earlier in enumerate(_earlier_replies(timeline, step)):
        if earlier.turn == step.turn and earlier.reply and (earlier.reply.tool_calls or earlier.adopted):
            was_free = earlier.config.tool_choice in ("auto", "none") and not earlier.requires_call
            asked_for = earlier.config.reasoning_effort and was_free
            began_thinking = reasoning.has_thinking(earlier.reply) or asked_for
            if began_thinking and _same_provider(earlier.config, config) and number >= _stale_replies(timeline, step):
                return ""
            return "Claude cannot start thinking in the middle of a turn"
    if config.tool_choice not in ("auto", "none") and offered(config, step.tools):
        return forced
    return ""
