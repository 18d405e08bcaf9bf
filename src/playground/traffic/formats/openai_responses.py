"""OpenAI's Responses API, whose items the Agents SDK also keeps as its history."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.traffic.formats.base import Format
from playground.traffic.fragments import at, grow
from playground.traffic.turns import (
    Json,
    ModelCall,
    Reply,
    Result,
    Said,
    Tokens,
    Turn,
    arguments_text,
    as_list,
    spec,
    text_of,
)

_BUILT_IN = {"computer_use_preview": "computer"} | {
    name: name for name in ("computer", "shell", "local_shell", "apply_patch")
}
"""Tools that OpenAI defines and the program runs, each with the word that its calls' type begins with."""
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation", "mcp")
_ARGUMENTS = ("input", "action", "actions", "operation", "queries", "code")
_BLANK_SCREEN = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
"""A computer call can be answered only with a screenshot, so one that did not run gets a picture of one pixel."""


class OpenAIResponses(Format):
    provider = "openai"
    system_member = "instructions"
    history = "input"
    result_member = "output"
    previous_member = "previous_response_id"

    def is_request(self, url: str, body: Json) -> bool:
        """Embeddings and speech also have a `model` and an `input`."""
        if url.endswith("/responses"):
            return bool(body.keys() & {"model", "prompt", "tools", self.previous_member})
        has_roles = any(isinstance(each, dict) and "role" in each for each in as_list(body.get("input"))[:1])
        return "input" in body and bool(body.get("tools") or self.previous(body) or (has_roles and "model" in body))

    def is_reply(self, data: Json) -> bool:
        return data.get("object") == "response" or str(data.get("type")).startswith("response.")

    def is_item(self, item: Json) -> bool:
        kind = str(item.get("type"))
        return "role" not in item and (
            kind == "reasoning" or kind.endswith(("_call", "_call_output")) or "_approval_" in kind
        )

    def tools(self, body: Json) -> list[ToolSpec]:
        """Tools are also added in mid-conversation, by `additional_tools` and `tool_search_output` items."""
        specs = []
        for outer in (each for holder in [body, *self.items(body)] for each in as_list(holder.get("tools"))):
            space = outer.get("name") if outer.get("type") == "namespace" else None
            for tool in as_list(outer.get("tools")) if space else [outer]:
                name = (
                    tool.get("name") if tool.get("type") in ("function", "custom") else _BUILT_IN.get(tool.get("type"))
                )
                if name and not _is_in_container(tool):
                    specs.append(spec(_qualified(space, name), tool, tool.get("parameters"), name if space else ""))
        return specs

    def items(self, body: Json) -> list[Any]:
        return [{"role": "user", "content": each} if isinstance(each, str) else each for each in super().items(body)]

    def turns(self, item: Any) -> Iterator[Turn]:
        kind = item.get("type") or "message"
        if kind == "message" and item.get("role") != "assistant":
            yield Said("user" if item.get("role") == "user" else "system", text_of(item.get("content")))
        elif kind == "mcp_approval_response":
            text = (
                "The provider may run it."
                if item.get("approve")
                else f"Rejected by the user. {item.get('reason') or ''}"
            )
            yield Result(item["approval_request_id"], "", text.strip(), not item.get("approve"), text.strip(), item)
        elif kind.endswith("_call_output") or (kind == "tool_search_output" and item.get("execution") == "client"):
            content = item.get("output", item.get("tools"))
            yield Result(item.get("call_id") or item.get("id") or "", "", text_of(content), content=content, part=item)
        elif kind not in ("additional_tools", "item_reference"):
            yield self.read_part(item)

    def thread(self, url: str, data: Json) -> str | None:
        given = data.get("conversation")
        return given.get("id") if isinstance(given, dict) else given

    def parts(self, whole: Json) -> list[Json]:
        return as_list(whole.get("output"))

    def read_part(self, part: Json) -> Reply:
        """An unknown kind of call counts as the program's own, so that it is asked about."""
        kind = part.get("type") or "message"
        if kind == "reasoning":
            return Reply(reasoning=text_of(part.get("summary") or part.get("content")))
        if kind == "message":
            content = part.get("content")
            return Reply(
                text_of([each.get("refusal") or each for each in content] if isinstance(content, list) else content)
            )
        if not kind.endswith(("_call", "_approval_request")):
            return Reply()
        tool = kind.removesuffix("_call")
        arguments = (
            part["arguments"] if "arguments" in part else {name: part[name] for name in _ARGUMENTS if name in part}
        )
        name = _qualified(part.get("namespace"), part.get("name") or tool)
        call = ModelCall(part.get("call_id") or part.get("id") or "", name, arguments_text(arguments), part)
        is_hosted = tool in _HOSTED or _is_in_container(part) or part.get("execution") == "server"
        return Reply(hosted=[call]) if is_hosted else Reply(calls=[call])

    def calls(self, whole: Json) -> list[ModelCall]:
        """The provider has run any call whose output is in the same reply."""
        answered = {each.get("call_id") for each in self.parts(whole) if str(each.get("type")).endswith("_output")}
        return [call for call in super().calls(whole) if call.id not in answered]

    def reply(self, whole: Json) -> Reply:
        read, cut = super().reply(whole), (whole.get("incomplete_details") or {}).get("reason")
        own = self.calls(whole)
        read.calls, read.hosted = own, read.hosted + [call for call in read.calls if call not in own]
        read.finish_reason = "length" if cut == "max_output_tokens" else cut or ("tool_calls" if read.calls else "stop")
        if usage := whole.get("usage"):
            details = usage.get("input_tokens_details") or {}
            read.tokens = Tokens(
                usage.get("input_tokens") or 0,
                usage.get("output_tokens") or 0,
                details.get("cached_tokens") or 0,
                (usage.get("output_tokens_details") or {}).get("reasoning_tokens") or 0,
                details.get("cache_write_tokens") or 0,
            )
        return read

    def is_pending(self, whole: Json) -> bool:
        return whole.get("status") in ("queued", "in_progress")

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        kind, output = event.get("type", ""), whole.setdefault("output", [])
        if isinstance(event.get("response"), dict):
            final = as_list(event["response"].get("output"))
            keeps_calls = len(self.calls({"output": final})) >= len(self.calls(whole))
            whole.update(event["response"], output=final if final and keeps_calls else output)
        elif kind == "error":
            whole["error"] = event
        elif kind in ("response.output_item.added", "response.output_item.done"):
            at(output, event.get("output_index", len(output))).update(event["item"])
        elif kind == "response.function_call_arguments.delta":
            item = at(output, event.get("output_index", 0))
            grow(item, {"type": "function_call", "arguments": event["delta"]}, ("arguments",))
        elif kind in ("response.output_text.delta", "response.reasoning_summary_text.delta"):
            item = at(output, event.get("output_index", 0))
            place, part = ("content", "output_text") if "output_text" in kind else ("summary", "summary_text")
            item[place] = item.get(place) or [{"type": part}]
            grow(item[place][-1], {"text": event["delta"]}, ("text",))

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        before, events = self.parts(sent or {}), []
        if sent is None:
            events.append(
                {"type": "created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
            )
        else:  # clients refuse a stream whose response changes its identity
            whole = whole | {name: sent[name] for name in ("id", "created_at") if name in sent}
        for index, item in enumerate(self.parts(whole), len(before)):
            events += _item_events(index, item)
        events.append(
            {"type": whole.get("status") or "completed", "response": whole | {"output": before + self.parts(whole)}}
        )
        first = 0 if sent is None else 1_000_000  # past any number that was sent
        return (
            each | {"type": f"response.{each['type']}", "sequence_number": n} for n, each in enumerate(events, first)
        )

    def can_edit(self, call: ModelCall) -> bool:
        """The provider runs an MCP call from its own copy."""
        return call.part.get("type") != "mcp_approval_request"

    def set_arguments(self, part: Json, arguments: Json) -> None:
        if "arguments" in part:
            part["arguments"] = arguments if isinstance(part["arguments"], dict) else arguments_text(arguments)
        else:
            part.update({name: arguments[name] for name in _ARGUMENTS if name in arguments})

    def end_without_calls(self, whole: Json, text: str) -> None:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        whole["output"] += [{"type": "message", "role": "assistant", "status": "completed", "content": content}] * bool(
            text
        )

    def as_history(self, whole: Json, body: Json) -> list[Any]:
        """With `store` off, the provider no longer knows a reasoning item by its id alone."""
        parts = self.parts(whole)
        lost = [each for each in parts if each.get("type") == "reasoning" and not each.get("encrypted_content")]
        if body.get("store") is not False or not lost:
            return parts
        return [{name: value for name, value in each.items() if name != "id"} for each in parts if each not in lost]

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        kind = call.part["type"]
        part = {"type": f"{kind}_output", "call_id": call.id, "output": text}
        if kind == "mcp_approval_request":
            return {"type": "mcp_approval_response", "approval_request_id": call.id, "approve": False, "reason": text}
        if kind == "local_shell_call":
            return part | {"id": call.id}
        if kind == "tool_search_call":
            return {"type": "tool_search_output", "call_id": call.id, "execution": "client", "tools": []}
        if kind == "shell_call":
            streams = {"stdout": "", "stderr": text} if is_error else {"stdout": text, "stderr": ""}
            return part | {"output": [streams | {"outcome": {"type": "exit", "exit_code": int(is_error)}}]}
        if kind == "computer_call":
            return part | {
                "output": {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{_BLANK_SCREEN}"}
            }
        return part | ({"status": "failed" if is_error else "completed"} if kind == "apply_patch_call" else {})

    def text_part(self, text: str) -> Json:
        return {"type": "input_text", "text": text}

    def preface(self, part: Json, text: str, member: str = "") -> None:
        if part.get("type") == "shell_call_output" and part.get("output"):
            super().preface(part["output"][0], text, "stdout")
        elif part.get("type") not in ("computer_call_output", "tool_search_output"):  # they have no room for text
            super().preface(part, text, member)


def _qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


def _is_in_container(data: Json) -> bool:
    """Whether a shell is OpenAI's own."""
    return isinstance(data.get("environment"), dict) and str(data["environment"].get("type")).startswith("container")


def _item_events(index: int, item: Json) -> Iterator[Json]:
    place = {"output_index": index, "item_id": item.get("id")}
    is_function = item.get("type") == "function_call"
    empty: Json = ({"arguments": ""} if is_function else {}) | ({"content": []} if item.get("content") else {})
    yield {"type": "output_item.added", "output_index": index, "item": item | empty}
    if is_function:
        yield place | {"type": "function_call_arguments.delta", "delta": item["arguments"]}
        yield place | {"type": "function_call_arguments.done", "name": item.get("name"), "arguments": item["arguments"]}
    for number, part in enumerate(item.get("content") or []):
        within = place | {"content_index": number}
        yield within | {"type": "content_part.added", "part": part | {"text": ""} if "text" in part else part}
        if part.get("type") == "output_text":
            yield within | {"type": "output_text.delta", "delta": part["text"], "logprobs": []}
            yield within | {"type": "output_text.done", "text": part["text"], "logprobs": []}
        yield within | {"type": "content_part.done", "part": part}
    yield {"type": "output_item.done", "output_index": index, "item": item}
