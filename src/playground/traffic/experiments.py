"""Changing what a program asks its model, to try another prompt, system prompt, tool description or model."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from playground.text import one_line
from playground.traffic.request import Request
from playground.traffic.turns import Said


@dataclass(frozen=True)
class RequestChange:
    """It applies only where a request has `old`, so other agents in the program are left alone."""

    what: Literal["prompt", "system prompt", "description", "model"]
    old: str
    new: str
    tool: str = ""

    def __str__(self) -> str:
        return f"{self.what}{f' of {self.tool}' if self.tool else ''}: {one_line(self.new, 200) or 'none'}"

    def applied_to(self, request: Request) -> Request:
        """The same object if the request has nothing to change."""
        format, body, url = request.format, dict(request.body), request.url
        if self.what == "model" and body.get("model") == self.old:
            body["model"] = self.new
        elif self.what == "model" and "model" not in body:
            for old, new in (self.old, self.new), (quote(self.old, ""), quote(self.new, "")):
                url = url.replace(f"/{old}/", f"/{new}/").replace(f"/{old}:", f"/{new}:")
        elif self.what == "system prompt" and request.system == self.old:
            said = [item for item in request.items if not _is_system(request, item)]
            format.set_system(body, said, self.new)
        elif self.what == "prompt" and Said("user", self.old) in request.turns:
            items, place = list(request.items), request.spans[_last_index(request, Said("user", self.old))].start
            items[place] = _with_text(items[place], self.old, self.new)
            body[format.history] = items
        elif self.what == "description" and self.tool in request.tools:
            for member in body.keys() & {"tools", "functions", "toolConfig"}:
                _describe(
                    definitions := copy.deepcopy(body[member]), request.tools[self.tool].alias or self.tool, self.new
                )
                body[member] = definitions
        return request if (body, url) == (request.body, request.url) else request.with_body(body, url)


def versions(request: Request, changes: Sequence[RequestChange]) -> list[Request]:
    """The request as it is, and after each change in turn."""
    return list(itertools.accumulate(changes, lambda each, change: change.applied_to(each), initial=request))


def _last_index(request: Request, turn: Said) -> int:
    return len(request.turns) - 1 - request.turns[::-1].index(turn)


def _is_system(request: Request, item: Any) -> bool:
    turns = list(request.format.turns(item))
    return bool(turns) and all(isinstance(each, Said) and each.role == "system" for each in turns)


def _with_text(data: Any, old: str, new: str, name: str = "") -> Any:
    """A prompt in several parts gets the new text in its first, and loses its other text."""
    if isinstance(data, list):
        texts = [each for each in data if isinstance(each, dict) and isinstance(each.get("text"), str)]
        kept = [each for each in data if not any(each is other for other in texts[1:])]
        return [each | {"text": new} if texts and each is texts[0] else each for each in kept]
    if isinstance(data, dict):
        return {
            key: _with_text(value, old, new, key) if key in ("content", "parts") else value
            for key, value in data.items()
        }
    return new if name and data == old else data


def _describe(data: Any, tool: str, text: str) -> None:
    if isinstance(data, dict) and data.get("name") == tool:
        data["description"] = text
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            _describe(each, tool, text)
