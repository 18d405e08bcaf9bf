"""What each format must be able to do: read a request, add up a reply, and write both with changes."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterator
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.traffic.turns import Json, ModelCall, Reply, Result, Turn, as_list, text_of


class Format:
    """A `whole` is a reply as it is sent unstreamed. Its parts are the blocks or items that it consists of."""

    provider: str
    """As LiteLLM names it."""
    history = "messages"
    """The member of a request that holds the conversation."""
    results_in: str | None = None
    """The member of a user message that holds results, if a result is not an item of its own."""
    result_member = "content"
    system_member: str | None = None
    """The member of a request that holds the system prompt, if that stands outside the conversation."""
    previous_member: str | None = None
    """The member of a request that names the reply before it, if the provider can keep the history."""

    # Recognising

    def is_request(self, url: str, body: Json) -> bool:
        raise NotImplementedError

    def is_reply(self, data: Json) -> bool:
        raise NotImplementedError

    def is_item(self, item: Json) -> bool:
        """Whether an item of a conversation can only be of this format."""
        return False

    # Reading a request

    def system(self, body: Json) -> str:
        """The system prompt, if it stands outside the conversation."""
        return text_of(body.get(self.system_member)) if self.system_member else ""

    def set_system(self, body: Json, items: list[Any], text: str) -> None:
        """`items` is the conversation without its system messages."""
        items = [{"role": "system", "content": text}, *items] if text and not self.system_member else items
        if items != self.items(body):
            body[self.history] = items
        if self.system_member:
            body.pop(self.system_member, None)
            body |= {self.system_member: self.system_value(text)} if text else {}

    def system_value(self, text: str) -> Any:
        return text

    def tools(self, body: Json) -> list[ToolSpec]:
        """The tools that the program runs. Those that the provider hosts are left out."""
        raise NotImplementedError

    def items(self, body: Json) -> list[Any]:
        """The conversation, as a new list."""
        return list(as_list(body.get(self.history)))

    def turns(self, item: Any) -> Iterator[Turn]:
        raise NotImplementedError

    def previous(self, body: Json) -> str | None:
        """The id of the reply that the request continues."""
        return body.get(self.previous_member) if self.previous_member else None

    def thread(self, url: str, data: Json) -> str | None:
        """The id of the conversation that the provider keeps and appends to, from a request or a reply."""
        return None

    # Reading a reply

    def parts(self, whole: Json) -> list[Json]:
        raise NotImplementedError

    def read_part(self, part: Json) -> Reply:
        raise NotImplementedError

    def calls(self, whole: Json) -> list[ModelCall]:
        return [call for part in self.parts(whole) for call in self.read_part(part).calls]

    def reply(self, whole: Json) -> Reply:
        """Each format adds the finish reason and the tokens."""
        read = Reply.joined([self.read_part(part) for part in self.parts(whole)])
        read.id = whole.get("id")
        return read

    def is_pending(self, whole: Json) -> bool:
        """Whether the model is still at work in the background, so that the program will ask again."""
        return False

    def merge(self, whole: Json, event: Json, tool_names: Collection[str]) -> None:
        """Add one event of a stream to `whole`."""
        raise NotImplementedError

    # Writing a reply

    def stream(self, whole: Json, sent: Json | None = None) -> Iterator[Json | str]:
        """The events that add up to `whole`. With `sent`, they continue a stream that has delivered that so far."""
        raise NotImplementedError

    def unsent(self, whole: Json, sent: Json) -> Json:
        """A copy of `whole` without the start that has been streamed already."""
        rest = copy.deepcopy(whole)
        del self.parts(rest)[: len(self.parts(sent))]
        return rest

    def can_edit(self, call: ModelCall) -> bool:
        return True

    def set_arguments(self, part: Json, arguments: Json) -> None:
        raise NotImplementedError

    def end_without_calls(self, whole: Json, text: str) -> None:
        """Make a reply whose calls were all removed an ordinary one that says `text`, if there is any."""
        raise NotImplementedError

    def changed(self, whole: Json, changes: dict[int, Json | None], text: str = "") -> Json:
        """A copy in which each numbered call has new arguments, or for None is removed."""
        whole = copy.deepcopy(whole)
        calls = self.calls(whole)
        for number, arguments in changes.items():
            if arguments is not None:
                self.set_arguments(calls[number].part, arguments)
        _remove(whole, {id(calls[number].part) for number, arguments in changes.items() if arguments is None})
        if calls and not self.calls(whole):
            self.end_without_calls(whole, text)
        return whole

    # Writing a request

    def as_history(self, whole: Json, body: Json) -> list[Any]:
        """The reply as items of a later request, with its reasoning and signatures."""
        return self.parts(whole)

    def result_part(self, call: ModelCall, text: str, is_error: bool) -> Json:
        raise NotImplementedError

    def text_part(self, text: str) -> Json:
        return {"type": "text", "text": text}

    def preface(self, part: Json, text: str, member: str = "") -> None:
        """Put text before a result's content, or before another `member`."""
        member = member or self.result_member
        content = part.get(member)
        part[member] = [self.text_part(text), *content] if isinstance(content, list) else text + text_of(content)

    def is_final(self, result: Result) -> bool:
        """False for a result which only says that the tool is still running."""
        return True

    def continue_from(self, body: Json, reply_id: str) -> None:
        if self.previous_member:
            body[self.previous_member] = reply_id

    def next_request(self, url: str, body: Json, whole: Json) -> tuple[str, Json]:
        """The address and the other members of a request that continues a history which the provider keeps."""
        body = dict(body)
        if self.previous(body):
            self.continue_from(body, whole["id"])
        return url, body


def has_messages(body: Json) -> bool:
    messages = body.get("messages")
    return isinstance(messages, list) and all(isinstance(each, dict) and "role" in each for each in messages[:3])


def blocks_of(item: Json) -> list[Json]:
    """The objects in a message's content."""
    content = item.get("content")
    return [each for each in content if isinstance(each, dict)] if isinstance(content, list) else []


def _remove(data: Any, gone: set[int]) -> None:
    """Take out the objects with these identities, wherever they are."""
    if isinstance(data, list):
        data[:] = [each for each in data if id(each) not in gone]
    elif isinstance(data, dict):
        for name in [name for name, value in data.items() if id(value) in gone]:
            del data[name]
    else:
        return
    for each in data.values() if isinstance(data, dict) else data:
        _remove(each, gone)
