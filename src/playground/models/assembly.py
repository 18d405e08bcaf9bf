"""A reply put together from LiteLLM's streamed deltas, with the reasoning fields that must go back to its provider."""

from __future__ import annotations

import os
from collections.abc import Collection, Container
from typing import Any

from playground.sessions.events import ToolCall
from playground.traffic.formats import CHAT
from playground.traffic.fragments import add_call_fragment


class Assembly:
    def __init__(self, tool_names: Collection[str] = ()) -> None:
        self.text = ""
        self.reasoning = ""
        self.refusal = ""
        self.cuts: list[tuple[int, int, int]] = []
        self._latest_part = 0
        self._details: list[dict[str, Any]] = []
        self._tool_names = tool_names
        self._calls: list[dict[str, Any]] = []
        self._thinking: list[dict[str, Any]] = []
        self._signatures: list[str] = []
        self._reasoning_items: list[dict[str, Any]] = []

    @property
    def writing(self) -> str | None:
        """The name of the call that is arriving."""
        return self._calls[-1]["function"]["name"] if self._calls else None

    def add(self, delta: dict[str, Any]) -> None:
        self._note_order(delta)
        self.text += delta.get("content") or ""
        self.refusal += delta.get("refusal") or ""
        for detail in delta.get("reasoning_details") or []:
            self._add_detail(detail)
        self.reasoning += delta.get("reasoning_content") or ""
        for block in delta.get("thinking_blocks") or []:
            self._add_thinking(block)
        self._signatures += (delta.get("provider_specific_fields") or {}).get("thought_signatures") or []
        self._reasoning_items += [
            each for each in delta.get("reasoning_items") or [] if each not in self._reasoning_items
        ]
        for fragment in delta.get("tool_calls") or []:
            add_call_fragment(self._calls, fragment, self._tool_names)

    def _note_order(self, delta: dict[str, Any]) -> None:
        """A message is thinking, text, then calls. Claude may start over, and wants that order back."""
        for part, name in enumerate(("thinking_blocks", "content", "tool_calls")):
            if delta.get(name):
                if part < self._latest_part and (self._thinking or name == "thinking_blocks"):
                    self.cuts.append((len(self._thinking), len(self.text), len(self._calls)))
                self._latest_part = part

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams a text or a summary in pieces. Encrypted details come whole."""
        last = self._details[-1] if self._details else {}
        name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if name and not last.get("signature") and all(last.get(key) == detail.get(key) for key in ("type", "index")):
            joined = (last.get(name) or "") + (detail.get(name) or "")
            last.update({key: value for key, value in detail.items() if value} | {name: joined})
        else:
            self._details.append(dict(detail))

    def _add_thinking(self, block: dict[str, Any]) -> None:
        """Thinking arrives in pieces, and its signature closes it."""
        last = self._thinking[-1] if self._thinking else {}
        if block.get("type") == last.get("type") == "thinking" and not last.get("signature"):
            last["thinking"] = last.get("thinking", "") + (block.get("thinking") or "")
            last["signature"] = block.get("signature") or ""
        else:
            self._thinking.append(dict(block))

    def calls(self, taken: Container[str]) -> list[ToolCall]:
        """The calls, each with an id that no other call in the session has."""
        calls: dict[str, ToolCall] = {}
        for draft in CHAT.read_part({"tool_calls": self._calls}).calls:
            if not (draft.name or draft.arguments):
                continue
            usable = draft.id and draft.id not in taken and draft.id not in calls
            call_id = draft.id if usable else f"call_{os.urandom(8).hex()}"
            calls[call_id] = ToolCall(
                id=call_id,
                name=draft.name,
                arguments=draft.arguments,
                id_invented=not usable,
                extra={
                    key: draft.part[key] for key in ("provider_specific_fields", "extra_content") if draft.part.get(key)
                },
            )
        return list(calls.values())

    @property
    def extra(self) -> dict[str, Any]:
        """What must go back with the assistant's message."""
        fields = {
            "thinking_blocks": self._thinking,
            "provider_specific_fields": self._signatures and {"thought_signatures": self._signatures},
            "reasoning_items": self._reasoning_items,
            "reasoning_details": self._details,
        }
        return {name: value for name, value in fields.items() if value}
