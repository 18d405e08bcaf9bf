"""Recording a program's conversations: each is a branch of the session, with its requests and the results in them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from playground.engine.answers import edit_notice
from playground.ipc.outcome import Outcome
from playground.program import outcomes
from playground.program.calls import Expected, ProgramCalls, are_comparable
from playground.program.run_state import RunState
from playground.program.tool_events import ToolEvents
from playground.sessions import events as ev
from playground.sessions import recorded_requests
from playground.sessions.entries import Call, Step
from playground.sessions.recorded_requests import Base
from playground.sessions.session import Severity, new_id
from playground.sessions.timeline import ANOTHER_CONVERSATION
from playground.text import count, one_line, same_json
from playground.traffic import amendments, conversations
from playground.traffic.amendments import Amendment
from playground.traffic.conversations import Conversation
from playground.traffic.request import Request
from playground.traffic.turns import Reply, Result, Said

_REMEMBERED = 500


@dataclass(eq=False)
class LoggedConversation(Conversation):
    """`expected` holds the calls whose results are yet to be sent. `base` is its latest stored request."""

    branch: str = ""
    has_tools: bool = False
    agent: str = ""
    base: Base | None = None
    expected: list[Expected] = field(default_factory=list)
    amendments: list[Amendment] = field(default_factory=list)


class ConversationLog:
    def __init__(self, state: RunState, calls: ProgramCalls, tool_events: ToolEvents) -> None:
        self._state, self._calls, self._tool_events, self._session = state, calls, tool_events, state.runner.session
        self._known: list[LoggedConversation] = []
        """The one that was heard from last comes last."""
        self._first_branch = self._session.timeline.branch.id
        if self._session.timeline.steps:
            changes = "; ".join(map(str, state.restart.changes if state.restart else ()))
            self._first_branch = self._new_branch(changes or "the program, started again")
            self._session.append(ev.Switched(id=self._first_branch))

    def _new_branch(self, reason: str) -> str:
        timeline = self._session.timeline
        name = str(len(timeline.branches) + 1)
        self._session.append(ev.Branched(id=name, parent=timeline.branch.id, before=None, reason=reason, apart=True))
        return name

    def expected(self) -> Iterator[Expected]:
        return (each for conversation in self._known for each in conversation.expected)

    def note(
        self,
        conversation: LoggedConversation,
        text: str,
        severity: Severity = "information",
        kind: ev.NoteKind = "note",
    ) -> None:
        self._session.append(
            ev.Noted(id=new_id("note"), text=text, severity=severity, kind=kind, conversation=conversation.branch)
        )

    async def take(self, request: Request) -> tuple[LoggedConversation, list[str]]:
        """Find a request's conversation and give each result in it to its call. Also returns what the user said."""
        known = conversations.continued(self._known, request)
        conversation = known or self._begin(request)
        is_retry = known is not None and known.is_asked_again(request)
        conversation.go_on(request)
        self._known = [*(each for each in self._known[-_REMEMBERED:] if each is not conversation), conversation]
        prompts = [] if is_retry else await self._take_results(conversation, request, is_new=known is None)
        conversation.has_tools |= bool(request.tools)
        self._show(conversation)
        return conversation, prompts

    def _begin(self, request: Request) -> LoggedConversation:
        """It may be a fork of another, whose amendments then hold for it too."""
        branch = self._new_branch(ANOTHER_CONVERSATION) if self._known else self._first_branch
        conversation = LoggedConversation(branch=branch)
        if request.previous or request.thread or any(isinstance(each, Reply) for each in request.turns):
            others = dict.fromkeys(each for other in self._known for each in other.amendments)
            conversation.amendments = [each for each in others if amendments.applies(each, request)]
        return conversation

    def _show(self, conversation: LoggedConversation) -> None:
        """The notebook goes over to it, unless something is under way in the one that it shows.

        A request on the side, such as for a title, does not take it from a conversation that has tools.
        """
        shown = next((each for each in self._known if each.branch == self._session.timeline.branch.id), None)
        lives = (each.call and each.call.live for each in (shown.expected if shown else ()))
        is_busy = shown and (shown.in_flight or any(live and not live.is_unseen for live in lives))
        is_aside = shown and shown.has_tools and not conversation.has_tools
        if shown is not conversation and not is_busy and not is_aside:
            self._session.append(ev.Switched(id=conversation.branch))

    def record(
        self, conversation: LoggedConversation, request: Request, prompts: list[str], parent: str | None
    ) -> Step:
        session, branch = self._session, conversation.branch
        if request.tools or not (request.previous or request.thread) or conversation.base is None:
            session.record_tools(self._state.tools.offered(request.tools.values()))
            config = request.config(tuple(name for name in session.timeline.tools if name not in request.tools))
            if config != session.timeline.branches[branch].config:
                session.append(ev.Configured(config=config, conversation=branch))
        for text in prompts:
            session.append(ev.Prompted(id=new_id("prompt"), text=text, conversation=branch))
        # A new conversation mostly has the tools and the instructions of the one before it.
        others = (each.base for each in reversed(self._known) if each.base)
        base, name = conversation.base or next(others, None), new_id("step")
        prints = request.item_prints if request.items == request.body.get(request.format.history) else None
        recorded, conversation.base = recorded_requests.record(
            name, request.url, request.body, request.format.history, base, prints
        )
        step = session.append(
            ev.Requested(id=name, recorded=recorded, conversation=branch, parent=parent, agent=conversation.agent)
        )
        assert isinstance(step, Step)
        step.live, step.live_status, step.live_startup_ms = True, "waiting for the model", 0
        return step

    # Results

    async def _take_results(self, conversation: LoggedConversation, request: Request, is_new: bool) -> list[str]:
        said = [turn.text for turn in request.new_turns if isinstance(turn, Said)]
        results, waiting = request.new_results, conversation.expected
        if is_new and (earlier := len(request.turns) - len(said)):
            self.note(
                conversation,
                f"This conversation began with {count(earlier, 'earlier message')}, which the Raw tab has.",
            )
            # The program may have rebuilt its history, and still be answering calls that we know.
            waiting = [each for each in self.expected() if each.asked.id and each.asked.id in {r.id for r in results}]
        pairs = _paired(waiting, results)
        latest = [each for each in waiting if each.step is waiting[-1].step and each.call]
        if said and not results and latest and not _repeats_calls(request):  # results, written as prose
            pairs, said = [(each, Result("", each.asked.name, said[0])) for each in latest], []
        for expected, result in pairs:
            if expected is None:
                if not is_new:
                    self._raise_alarm(conversation, result)
            elif request.format.is_final(result):
                await self._settle(expected, result)
        for each in conversation.expected:
            is_late = each.asked.part.get("async") or any(each is pair[0] for pair in pairs)
            if not is_late and (opened := self._calls.open.get(each.id)):
                self._tool_events.conclude(opened, None)
        return said

    async def _settle(self, expected: Expected, result: Result) -> None:
        owner = next(each for each in self._known if expected in each.expected)
        owner.expected.remove(expected)
        if opened := self._calls.open.get(expected.id):
            self._tool_events.conclude(opened, result)
            opened.run.reconsider()
            if opened.source.outcome.done():
                await opened.task
        call = expected.call or self._never_reached_its_tool(expected, result)
        notice, written = "", expected.asked.parsed()
        if call.arguments is not None and written is not None and not same_json(call.arguments, written):
            notice = edit_notice(call.arguments, self._state.runner.settings.max_sent_chars)
            expected.amendment.notices[expected.number] = notice
            if expected.amendment not in owner.amendments:
                owner.amendments.append(expected.amendment)
        if self._state.tape and expected.old and are_comparable(expected.old, call):
            self._state.tape.excuse(result, notice, expected.old, call)
        self.record_sent(call, notice + result.text)

    def record_sent(self, call: Call, text: str) -> None:
        if call.finished and call.finished.sent != text and call.id in self._session.timeline.calls:
            self._session.append(ev.CallSent(id=call.id, sent=text), soon=True)

    def _never_reached_its_tool(self, expected: Expected, result: Result) -> Call:
        """For a call that was left to a framework, which then answered it without running anything."""
        asked = expected.asked
        if expected.handling == "no_work":
            outcome = outcomes.from_result(result, outcomes.WITHOUT_WORK)
        elif asked.parsed() is None or outcomes.is_complaint(result):
            outcome = Outcome.failed(
                "invalid", "InvalidJSON" if asked.parsed() is None else "InvalidArguments", result.text
            )
        else:
            outcome = Outcome.failed("denied", "Denied", result.text)
        call = self._calls.record(expected, asked.name, outcome)
        if outcome.status == "denied":
            self._session.append(ev.CallDecided(id=call.id, verdict="deny", by=outcomes.THE_PROGRAM))
        return call

    def _raise_alarm(self, conversation: LoggedConversation, result: Result) -> None:
        tool, outcome = result.name or "unknown", outcomes.from_result(result)
        self._calls.record(None, tool, outcome, ungated=True, conversation=conversation.branch)
        text = f"NOT APPROVED: the model was sent a result of {one_line(tool, 80)}, which no reply that we saw called."
        self.note(conversation, text, "error")


def _paired(waiting: list[Expected], results: list[Result]) -> list[tuple[Expected | None, Result]]:
    """Each result with its call: by id, or else by name and order. The latest reply's calls come first."""
    left, pairs = sorted(waiting, key=lambda each: (-each.step.at, each.number)), []
    for result in results:
        by_id = [each for each in left if result.id and each.asked.id == result.id]
        has_no_id = [each for each in left if not (result.id and each.asked.id)]
        by_name = [each for each in left if each.asked.name == result.name] or [
            each for each in has_no_id if not result.name
        ]
        if expected := next(iter(by_id or by_name), None):
            left.remove(expected)
        pairs.append((expected, result))
    return pairs


def _repeats_calls(request: Request) -> bool:
    """Whether the model's latest calls are in the history as calls, or the provider keeps that."""
    echo = next((each for each in reversed(request.turns) if isinstance(each, Reply)), None)
    return echo is None or bool(echo.calls)
