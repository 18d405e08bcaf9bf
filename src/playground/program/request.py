"""A program's request to a model, read."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from playground import wires
from playground.sessions import events as ev
from playground.wires.turns import Json, Reply, Result, Said, Turn, Wire, items

_HOMES = ("api.openai.com", "api.anthropic.com", "generativelanguage.googleapis.com", "localhost:11434")
_CREDENTIALS = ("authorization", "authorization_token", "headers", "api_key")


class Request:
    """`turns` is its conversation without the system prompt, and `places` the item that each was read from."""

    def __init__(self, url: str, wire: Wire, body: Json) -> None:
        self.url, self.wire, self.body = url, wire, body
        self.tools = {spec.name: spec for spec in wire.tools(body)}
        self.turns: list[Turn] = []
        self.places: list[int] = []
        system = [wire.system(body)]
        for place, item in enumerate(items(wire, body)):
            for turn in wire.turns(item):
                last = self.turns[-1] if self.turns else None
                if isinstance(turn, Said) and turn.role == "system":
                    system.append(turn.text)
                elif isinstance(turn, Reply) and isinstance(last, Reply):  # some formats give a reply in parts
                    last.text, last.calls = last.text + turn.text, last.calls + turn.calls
                else:
                    self.turns.append(turn)
                    self.places.append(place)
        self.system = "\n\n".join(filter(None, system))

    @classmethod
    def read(cls, url: str, text: str) -> Request | None:
        """None if it only has the address of one, as a chat service's `/messages` does."""
        wire = wires.for_url(url)
        try:
            body = json.loads(text)
        except ValueError:
            return None
        if wire is None or not isinstance(body, dict):
            return None
        names_model = "model" in body or "/models/" in url or "/deployments/" in url or "prompt" in body
        return (
            cls(url, wire, body)
            if names_model and body.keys() & {wire.HISTORY, "prompt", "previous_response_id"}
            else None
        )

    @property
    def continues(self) -> str | None:
        """The reply that it goes on from, where the provider keeps the history."""
        thread = self.body.get("thread")
        earlier = thread.get("previous_message_id") if isinstance(thread, dict) else None
        return self.body.get("previous_response_id") or earlier

    @property
    def new_turns(self) -> list[Turn]:
        """Those after the model last spoke."""
        start = next((n for n in range(len(self.turns), 0, -1) if isinstance(self.turns[n - 1], Reply)), 0)
        return self.turns[start:]

    @property
    def results(self) -> list[Result]:
        return [turn for turn in self.turns if isinstance(turn, Result)]

    def config(self, withheld: tuple[str, ...]) -> ev.ModelConfig:
        body, address = self.body, urlsplit(self.url)
        in_url = re.search(r"/(?:models|deployments)/([^/:]+)", address.path)
        options = body | (body.get("generationConfig") or body.get("options") or {})
        limits = ("max_completion_tokens", "max_tokens", "max_output_tokens", "maxOutputTokens", "num_predict")
        base = re.sub(r"(/v1/messages|/models/.*|/chat/completions|/responses|/api/chat)$", "", self.url)
        return ev.ModelConfig(
            model=f"{self.wire.PROVIDER}/{body.get('model') or (in_url[1] if in_url else 'unnamed')}",
            api_base=None if address.netloc in _HOMES else base,
            system=self.system,
            temperature=options.get("temperature"),
            max_tokens=next((options[name] for name in limits if options.get(name)), None),
            withheld=withheld,
        )

    def keys(self) -> Iterator[str]:
        """Credentials in the body, such as those for an MCP server that the provider is to call."""
        for holder in [self.body, *(self.body.get("tools") or []), *(self.body.get("mcp_servers") or [])]:
            for name in _CREDENTIALS:
                given: Any = holder.get(name) or []
                values = [given] if isinstance(given, str) else given.values() if isinstance(given, dict) else []
                yield from (str(value).rpartition(" ")[2] for value in values)
