"""One request of the program's to a model: its reply is read, its calls are decided, and the program gets what may run.

If no call in a reply may run, the model is told so at once, and the program gets the reply after that.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from playground.errors import UsageError
from playground.ipc.program_messages import Deliver, Handling, SendRequest, WatchedCall
from playground.program import prices
from playground.program.call_source import ProgramCall
from playground.program.calls import Expected, OpenCall, ProgramCalls
from playground.program.conversation_log import ConversationLog, LoggedConversation
from playground.program.dialogue import Abandoned, Dialogue
from playground.program.precedents import is_answered_from_record
from playground.program.run_state import RunState
from playground.program.take import Take
from playground.replay.comparison import Difference
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.session import new_id
from playground.text import as_text, call_line, one_line
from playground.traffic import amendments, experiments
from playground.traffic.amendments import Amendment
from playground.traffic.events import replied
from playground.traffic.replies import IncomingReply
from playground.traffic.request import Request
from playground.traffic.turns import MALFORMED, Json, Reply, Said

_REDRAW = 0.03
_RETRY_PAUSES = (0.5, 2.0)
"""Seconds before each retry of our own follow-up, which the program's client does not know of and cannot retry."""
_FIXED = "This request cannot be changed, so the model could not be told of an edit."


@dataclass(eq=False)
class Exchange:
    """It takes several dialogues if the model works in the background, and the program polls.

    Attributes:
        request: What the model is sent next, or was sent last.
        is_own: That is exactly the program's request.
        require_leave: Asks the user before the program gets a reply that cannot be read.
        is_fixed: Nothing but the program's own request can be sent.
        delivered: The whole reply that the program was given.
    """

    state: RunState
    calls: ProgramCalls
    log: ConversationLog
    conversation: LoggedConversation
    request: Request
    amendment: Amendment
    prompts: list[str]
    is_own: bool
    require_leave: Callable[[Dialogue, str], Awaitable[None]]
    is_fixed: bool = False
    handling: dict[str, Handling] = field(default_factory=dict)
    parent: str | None = None
    delivered: Json | None = None
    step: Step | None = None
    _take: Take | None = None
    _first_token_ms: float | None = None
    _drawn: float = 0.0
    _rounds: int = 0

    # Getting a reply

    async def fetch(self, dialogue: Dialogue, is_live: bool = True) -> tuple[int, IncomingReply]:
        """Record `request`, and get its reply from the tape or the model. Raises `Abandoned`."""
        tape, restart = self.state.tape, self.state.restart
        versions = experiments.versions(self.request, restart.changes if restart and not self.is_fixed else ())
        asked = tape.closest(versions, not self.is_own) if tape else self.request
        take = tape.answer(asked, not self.is_own) if tape else None
        if (asked := asked if take else versions[-1]) is not self.request:
            self.request, self.is_own = asked, False
            self.prompts = self.prompts and [each.text for each in asked.new_turns if isinstance(each, Said)]
        self.begin_step()
        self._take = take
        if tape and (problem := tape.problem):
            self._report(dialogue, *problem)
        if self._take and self.state.tape:
            try:
                status, content_type, data = self._take.played(self.request, self.state.tape.values)
            except UsageError as error:
                self.state.fail(dialogue.send, str(error))
                raise Abandoned from None
            return status, IncomingReply.of(self.request.format, content_type, data, self.request.tools)
        url, body = (None, None) if self.is_own else (self.request.url, json.dumps(self.request.body))
        return await self.receive(dialogue, url, body, is_live)

    def begin_step(self) -> None:
        self.step = self.log.record(self.conversation, self.request, self.prompts, self.parent)
        self.prompts, self._first_token_ms, self._take = [], None, None

    def _report(self, dialogue: Dialogue, problem: str, found: list[Difference]) -> None:
        if self.state.is_replay:
            self.state.differ(dialogue.send, problem, found)
            if self.state.is_test:
                raise Abandoned
            problem += " The model is asked from here on."
            if self.request.thread:
                problem += " The provider's copy of this conversation still has the recording's later turns."
        self.log.note(self.conversation, problem, "warning")

    async def receive(
        self, dialogue: Dialogue, url: str | None, body: str | None, is_live: bool
    ) -> tuple[int, IncomingReply]:
        order = SendRequest(
            op="send", id=dialogue.id, url=url, body=body, is_live=is_live, expects_stream=self.request.is_streamed
        )
        event = await dialogue.ask(order)
        status, incoming = (
            event.get("status", 0),
            IncomingReply(self.request.format, event.get("content_type", ""), self.request.tools),
        )
        if event["event"] == "responded":
            event = await dialogue.next()
        while event["event"] == "chunk":
            data = incoming.feed(event["data"].encode("latin-1"))
            dialogue.send({"op": "pass", "id": dialogue.id, "data": data.decode("latin-1")})
            self._draw(incoming)
            event = await dialogue.next()
        incoming.end(event["data"].encode("latin-1"))
        if not event["is_whole"]:  # it failed, or the program has left it. Either way the program gets no call
            incoming.drop_calls()
            self._record(
                status, incoming, event["error"] and ev.Failure(type="ConnectionFailed", message=event["error"])
            )
            self.conversation.reply = None if event["error"] else incoming.reply
            raise Abandoned
        return status, incoming

    def _draw(self, incoming: IncomingReply) -> None:
        if self.step and (self._first_token_ms is None or time.monotonic() - self._drawn > _REDRAW):
            step, reply, self._drawn = self.step, incoming.reply, time.monotonic()
            step.live_text, step.live_reasoning = reply.text, reply.reasoning
            if reply.text or reply.reasoning or reply.calls:
                self._first_token_ms = self._first_token_ms or (time.time() - step.at) * 1000
                step.live_status = f"writing a call to {reply.calls[-1].name}" if reply.calls else "writing"
            self.state.runner.session.changed(step)

    def _record(self, status: int, incoming: IncomingReply, failure: ev.Failure | None = None) -> ev.Replied:
        step, reply, is_cut = self.step, incoming.reply, failure is not None
        assert step
        if status >= 400 or incoming.whole.get("error"):
            said = incoming.whole.get("error") or incoming.body
            said = said.get("message", said) if isinstance(said, dict) else said
            failure = ev.Failure(type="RequestRefused", message=f"Status {status}: {one_line(as_text(said), 500)}")
        step.live, step.live_text, step.live_reasoning = False, "", ""
        reply.tokens = None if self._take else reply.tokens
        recorded = ev.RecordedReply(
            status=status, content_type=incoming.stored_type, body=incoming.body, replayed=bool(self._take)
        )
        more = {"first_token_ms": self._first_token_ms, "error": failure, "recorded": None if is_cut else recorded}
        ids = [new_id("call") for _ in reply.calls]
        try:
            event = replied(step.id, reply, ids, prices.cost(step.config.model or "", reply.tokens), **more)
        except MALFORMED:  # a member of the wrong type
            event = replied(step.id, Reply(calls=reply.calls), ids, None, **more)
        self.state.runner.session.append(event, soon=bool(reply.calls))
        for call in reply.hosted:
            self.log.note(
                self.conversation, f"The provider ran {call_line(call.name, call.parsed(), 200)}", kind="hosted"
            )
        return event

    def abandon(self) -> None:
        self.conversation.in_flight = False
        if self.step and self.step.reply is None:
            failure = ev.Failure(
                type="ConnectionFailed", message="The program stopped waiting before the reply was whole."
            )
            self._record(0, IncomingReply(self.request.format, ""), failure)

    # Deciding its calls

    async def settle(self, dialogue: Dialogue, status: int, incoming: IncomingReply) -> Deliver:
        """What the program is given. `conversation.in_flight` stays set if that is a reply which is still pending."""
        first, retries = incoming, iter(_RETRY_PAUSES)
        while not (status < 300 and incoming.is_pending):
            event = self._record(status, incoming)
            if (
                status >= 300
                and self._rounds
                and (status >= 500 or status in (408, 409, 429))
                and (pause := next(retries, 0))
            ):
                await asyncio.sleep(0 if self._take else pause)
            elif status >= 300:
                self.conversation.in_flight = False
                answer = self._delivery(dialogue, status, incoming, incoming, None)
                return answer | {"error": event.error.message} if first.passed and event.error else answer
            else:
                if incoming.is_unreadable:
                    await self.require_leave(dialogue, self.request.url)
                expected = self._expect(dialogue, incoming, event)
                approved = await self._decide(dialogue, expected, incoming)
                if not (expected and len(self.amendment.results) == len(expected) and self._may_follow_up()):
                    return self._deliver(dialogue, status, first, incoming, expected, approved)
                self.request = amendments.follow_up(
                    self.request.in_format(incoming.format), incoming.whole, self.amendment
                )
                self.is_own, self._rounds = False, self._rounds + 1
            status, incoming = await self.fetch(dialogue, is_live=False)
        self.delivered = incoming.whole
        hidden = dict.fromkeys(range(len(incoming.reply.calls)))  # they are decided once the reply is complete
        return self._delivery(
            dialogue, status, first, incoming, incoming.format.changed(incoming.whole, hidden) if hidden else None
        )

    def _may_follow_up(self) -> bool:
        limit = self.state.runner.settings.max_steps
        if self.is_fixed:
            self.log.note(
                self.conversation, "The model cannot be told of this, as the request cannot be changed.", "warning"
            )
        elif self._rounds + 1 >= limit and not self._is_replaying:
            text = f"Stopped after {limit} replies in a row whose calls did not run (the max_steps setting)."
            self.log.note(self.conversation, text, "warning")
        else:
            return True
        return False

    @property
    def _is_replaying(self) -> bool:
        """On the way back to a call, any number of replies are answered from the record."""
        return self.state.restart is not None and self._take is not None

    def _expect(self, dialogue: Dialogue, incoming: IncomingReply, event: ev.Replied) -> list[Expected]:
        assert self.step
        calls, olds = incoming.reply.calls, self._take.calls if self._take else []
        self.amendment.begin_round(incoming.format, calls)
        expected = []
        for number, (asked, recorded) in enumerate(zip(calls, event.tool_calls, strict=True)):
            old = olds[number] if number < len(olds) else None
            if self._take is None and self.state.tape and self.state.tape.has_gone_live:
                old = self.state.tape.same_call(asked)
            each = Expected(recorded.id, asked, number, self.step, self.amendment, dialogue.id, self.parent, old=old)
            each.handling = promised = self.handling.get(asked.name)
            if promised == "steers" or (promised == "no_work" and self.state.runner.policy.singles_out(asked.name)):
                each.handling, each.steers = None, promised
                if self._ran_unasked(old):
                    each.old, each.ran_unasked = None, True
            if each.handling is None and each.old and self._is_answered_at_seam(each.old):
                each.handling, each.steers = "seam", None
            expected.append(each)
        return expected

    def _ran_unasked(self, old: Call | None) -> bool:
        """Whether the recorded run left a call in this reply to its framework, and so has at most its result."""
        if not (self._take and self.state.tape and old):
            return self._take is not None
        is_own_result = old.status == "ok" and not (old.finished and old.finished.stand_in)
        return is_own_result and not old.decided and old is not self.state.tape.until

    def _is_answered_at_seam(self, old: Call) -> bool:
        """A recorded result that goes through the seam where it was made also restores the framework's own state."""
        went_through_seam = bool(self.state.memory and old.id in self.state.memory.at_seam)
        return went_through_seam and is_answered_from_record(self.state, old)

    async def _decide(self, dialogue: Dialogue, expected: list[Expected], incoming: IncomingReply) -> list[OpenCall]:
        """Returns the calls that may run. The others get our result in `amendment`."""
        ours, tools = [each for each in expected if each.handling is None], self.state.tools
        insisting = [each for each in ours if tools.spec(each.asked.name).requires_approval]
        if insisting:
            tested = [(each.asked.name, each.asked.parsed() or {}) for each in insisting]
            answer = await dialogue.ask({"op": "describe", "id": dialogue.id, "tools": [], "calls": tested})
            insisting = [each for each, insists in zip(insisting, answer["needs_approval"], strict=True) if insists]
        opened = []
        for each in ours:
            written = each.asked.parsed()
            can_edit = incoming.format.can_edit(each.asked)
            source = ProgramCall(
                self.state,
                tools.spec(each.asked.name),
                {"arguments": each.asked.arguments} if written is None else written,
                dialogue.send,
                needs_approval=each in insisting,
                is_unread=written is None,
                why_fixed=_FIXED
                if self.is_fixed
                else ""
                if can_edit
                else "The provider runs this call from its own copy.",
            )
            opened.append(self.calls.propose(source, each))
        dialogue.on_abandoned([each.run.stop for each in opened])
        for call in opened:
            await call.source.decided
        if dialogue.is_abandoned or self.state.failure:
            raise Abandoned
        approved = [call for call in opened if call.source.decided.result() and not call.source.outcome.done()]
        for each, call in zip(ours, opened, strict=True):
            if call not in approved:
                await call.task
                self.amendment.results[each.number] = result = self.calls.our_result(call.run.call, each.old)
                self.log.record_sent(call.run.call, "" if self.is_fixed else result.text)
        return approved

    # Handing over

    def _deliver(
        self,
        dialogue: Dialogue,
        status: int,
        first: IncomingReply,
        incoming: IncomingReply,
        expected: list[Expected],
        approved: list[OpenCall],
    ) -> Deliver:
        format, amendment, conversation = incoming.format, self.amendment, self.conversation
        changes: dict[int, Json | None] = dict.fromkeys(amendment.results)
        for each in approved:
            if each.expected and any(each.source.edit(each.run.call.arguments or {})):
                changes[each.expected.number] = each.run.call.arguments
        untold = "\n".join(f"{amendment.calls[number].name}: {each.text}" for number, each in amendment.results.items())
        whole = format.changed(incoming.whole, changes, untold) if changes else None
        answer = self._delivery(dialogue, status, first, incoming, whole)
        self.delivered = whole or incoming.whole
        seen = reply = incoming.reply
        if answer["data"] is not None and (changes or first is not incoming):
            seen = IncomingReply.of(
                format, answer["content_type"], bytes(first.passed) + answer["data"].encode("latin-1")
            ).reply
            if changes or first.passed:
                amendment.reply = format.as_history(incoming.whole, self.request.body)
        conversation.thread = format.thread(self.request.url, incoming.whole) or conversation.thread
        amendment.seen, amendment.reply_id, amendment.thread = seen, reply.id, conversation.thread
        for earlier in conversation.amendments:
            earlier.is_delivered = True
        if (changes or amendment.rounds) and not self.is_fixed:
            conversation.amendments.append(amendment)
        conversation.reply, conversation.in_flight = None if incoming.whole.get("error") else seen, False
        conversation.expected += [each for each in expected if each.number not in amendment.results]
        for each in approved:
            self.calls.hand_over(each, each.run.call.id)
            answer["calls"] += [] if dialogue.send in self.state.blind else [self._watched(each)]
        return answer

    def _delivery(
        self, dialogue: Dialogue, status: int, first: IncomingReply, incoming: IncomingReply, whole: Json | None
    ) -> Deliver:
        """`whole` is the reply with our changes, if it has any. The program already has the start of `first`."""
        data: bytes | None = bytes(incoming.held) if incoming.is_streamed or self._take or self._rounds else None
        content_type = incoming.content_type
        if status < 300 and (whole is not None or (first is not incoming and first.is_streamed)):
            sent, whole = first.sent(), whole or incoming.whole
            data = first.encode(incoming.format.unsent(whole, sent) if sent and first is incoming else whole, sent)
            content_type = first.stored_type
        text = None if data is None else data.decode("latin-1")
        return Deliver(op="deliver", id=dialogue.id, status=status, content_type=content_type, data=text, calls=[])

    def _watched(self, opened: OpenCall) -> WatchedCall:
        call, expected, functions = opened.run.call, opened.expected, self.state.runner.settings.tool_functions
        assert expected
        return WatchedCall(
            id=call.id,
            call_id=expected.asked.id,
            name=call.tool,
            arguments=call.arguments or {},
            function=functions.get(call.tool) or functions.get("*", ""),
            file=expected.old.spec.file if expected.old and expected.old.spec else "",
            options=opened.source.options,
        )
