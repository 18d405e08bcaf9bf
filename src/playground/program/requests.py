"""Telling which of a program's HTTP requests are a model's, and seeing each of those through."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Coroutine
from typing import Any

from playground.ipc.program_messages import Deliver, GoOn, ProgramEvent, Requesting, Suspect
from playground.ipc.signs import SIGN_OF_TOOLS
from playground.program.calls import ProgramCalls
from playground.program.conversation_log import ConversationLog
from playground.program.dialogue import Abandoned, Dialogue
from playground.program.exchange import Exchange
from playground.program.inbound import InboundRequests
from playground.program.run_state import RunState, Send
from playground.traffic import amendments, formats, replies
from playground.traffic.amendments import Amendment
from playground.traffic.formats.base import Format
from playground.traffic.replies import IncomingReply
from playground.traffic.request import Request
from playground.traffic.request_reader import RequestReader

_NO_TOOLS = (
    "This request offers no tools. If the program reads calls from the model's text, "
    "only those that a supported framework runs can be seen and approved."
)
_REMEMBERED = 500
_NUMBERED = re.compile(r"[^/]*\d[^/]*")


class ProgramRequests:
    def __init__(self, state: RunState, calls: ProgramCalls, log: ConversationLog, inbound: InboundRequests) -> None:
        self._state, self._calls, self._log, self._inbound = state, calls, log, inbound
        self.count = 0
        self.has_halted = False
        """Whether a process was ended, as its unreadable traffic was not allowed."""
        self._dialogues: dict[str, Dialogue] = {}
        self._reader = RequestReader()
        self._formats: dict[str, Format] = {}
        """What each address has replied in."""
        self._fetchable: dict[str, Exchange] = {}
        """By reply id, those whose reply the program can fetch again from the provider."""
        self._described: set[str] = set()
        self._unwatched: dict[str, asyncio.Task[bool]] = {}

    def begin(self, event: Requesting | Suspect, send: Send) -> None:
        ending = [each.task for each in self._dialogues.values() if each.is_over]
        dialogue = self._dialogues[event["id"]] = Dialogue(event["id"], send)
        work = self._request(dialogue, event) if event["event"] == "requesting" else self._suspect(dialogue, event)
        dialogue.task = self._state.start(self._converse(dialogue, ending, work))

    async def _converse(
        self, dialogue: Dialogue, ending: list[asyncio.Task[None]], work: Coroutine[Any, Any, Deliver | None]
    ) -> None:
        try:
            if ending:  # the reply that the program has just left must be recorded before the next request
                await asyncio.wait(ending)
            answer = await work
            if not self._state.failure:
                dialogue.send(answer or GoOn(op="go_on", id=dialogue.id))
        except Abandoned:
            pass
        finally:
            if self._dialogues.get(dialogue.id) is dialogue:
                del self._dialogues[dialogue.id]

    def hear(self, key: str, event: ProgramEvent) -> None:
        if dialogue := self._dialogues.get(key):
            dialogue.hear(event)

    def withdraw(self, key: str) -> None:
        if dialogue := self._dialogues.get(key):
            dialogue.abandon()

    def lost(self, send: Send) -> None:
        for dialogue in [each for each in self._dialogues.values() if each.send == send]:
            dialogue.abandon()

    def close(self) -> None:
        """End the background responses that the program never fetched."""
        for exchange in self._fetchable.values():
            exchange.abandon()

    async def _request(self, dialogue: Dialogue, event: Requesting) -> Deliver | None:
        url = event["url"]
        if not event["body"]:
            exchange = self._fetchable.get(url.rpartition("/")[2])
            return await self._poll(dialogue, event, exchange) if exchange else None
        if formats.asks_for_no_reply(url):
            return None
        body, request = self._reader.read(url, event["body"], self._formats.get(url))
        if request is None:
            if SIGN_OF_TOOLS.search(json.dumps({name: body.get(name) for name in ("tools", "functions")}).encode()):
                await self._require_leave(dialogue, url)
            return None
        await self._describe(dialogue, request)
        exchange = await self._exchange(request, event["is_fixed"])
        if self._state.is_over:  # the program is about to be ended
            raise Abandoned
        exchange.conversation.agent = event["agent"] or exchange.conversation.agent
        exchange.handling = event["handling"]
        exchange.parent = self._calls.id_of(event["inside"]) or self._inbound.id_of(event["inbound"])
        is_a_frameworks = bool(event["agent"])  # such as a guardrail, whose text is not read for calls
        if self.count == 1 and not (request.tools or is_a_frameworks or self._state.tape):
            self._state.runner.session.note(_NO_TOOLS, severity="warning")
        return await self._see_through(dialogue, exchange, exchange.fetch(dialogue))

    async def _exchange(self, request: Request, is_fixed: bool) -> Exchange:
        self.count += 1
        conversation, prompts = await self._log.take(request)
        true = request if is_fixed else amendments.amended(request, conversation.amendments)
        amendment = Amendment.following(request)
        return Exchange(
            self._state,
            self._calls,
            self._log,
            conversation,
            true,
            amendment,
            prompts,
            true is request,
            self._require_leave,
            is_fixed,
        )

    async def _describe(self, dialogue: Dialogue, request: Request) -> None:
        """Ask what the code declares of each new tool, before any of its values is stored."""
        if names := [name for name in request.tools if name not in self._described]:
            answer = await dialogue.ask({"op": "describe", "id": dialogue.id, "tools": names, "calls": []})
            self._state.tools.offered(request.tools.values())
            for name, declared in answer["tools"].items():
                self._state.tools.declare(name, declared)
            self._described.update(names)

    async def _see_through(
        self, dialogue: Dialogue, exchange: Exchange, fetching: Coroutine[Any, Any, tuple[int, IncomingReply]]
    ) -> Deliver:
        try:
            status, incoming = await fetching
            answer = await exchange.settle(dialogue, status, incoming)
        except Abandoned:
            exchange.abandon()
            raise
        format, whole = incoming.format, exchange.delivered or {}
        self._formats[exchange.request.url] = format
        if format.previous_member and (
            exchange.request.body.get("background") or exchange.amendment.calls or exchange.amendment.rounds
        ):
            self._fetchable |= {key: exchange for key in (incoming.reply.id, whole.get("id")) if isinstance(key, str)}
            for key in list(self._fetchable)[:-_REMEMBERED]:
                del self._fetchable[key]
        return answer

    async def _poll(self, dialogue: Dialogue, event: Requesting, exchange: Exchange) -> Deliver:
        """A reply whose calls have been decided is given as it was, or the withheld ones would show."""
        whole = exchange.delivered or {}
        if exchange.step and exchange.step.reply is None:
            latest = f"{event['url'].rpartition('/')[0]}/{whole['id']}"
            receiving = exchange.receive(dialogue, None if latest == event["url"] else latest, None, is_live=True)
            return await self._see_through(dialogue, exchange, receiving)
        content_type = "text/event-stream" if event["wants_stream"] else "application/json"
        data = replies.encode(exchange.request.format, content_type, whole).decode("latin-1")
        return Deliver(op="deliver", id=dialogue.id, status=200, content_type=content_type, data=data, calls=[])

    async def _suspect(self, dialogue: Dialogue, event: Suspect) -> Deliver | None:
        """A reply that holds calls is a model's, whatever was asked. Its calls can be decided if it is whole."""
        data = event["data"].encode("latin-1")
        incoming = IncomingReply.of(formats.CHAT, event["content_type"], data)
        if incoming.is_recognised and event["is_whole"] and not self._state.is_test:
            exchange = await self._exchange(Request(event["url"], incoming.format, {}), is_fixed=True)
            exchange.begin_step()

            async def received() -> tuple[int, IncomingReply]:
                return 200, incoming

            return await self._see_through(dialogue, exchange, received())
        if incoming.is_recognised or (event["is_providers"] and not replies.is_history(incoming.body)):
            await self._require_leave(dialogue, event["url"])
        return None

    async def _require_leave(self, dialogue: Dialogue, url: str) -> None:
        """Ask once for each address, whatever ids are in its path. Raises `Abandoned` if the program is ended."""
        state, (scheme, _, rest) = self._state, url.partition("//")
        if state.is_test:
            state.fail(dialogue.send, f"The program's traffic with {url} cannot be read, so it cannot be replayed.")
            raise Abandoned
        host, _, path = rest.partition("/")
        if (key := f"{scheme}{host}{_NUMBERED.sub('', path)}") not in self._unwatched:
            self._unwatched[key] = asyncio.create_task(self._calls.may_go_on_unwatched(url, dialogue.send))
        if not await self._unwatched[key]:
            self.has_halted = True
            dialogue.send(
                {
                    "op": "halt",
                    "id": "",
                    "message": f"unreadable traffic with {url} was not allowed, so the program was stopped.",
                }
            )
            raise Abandoned
