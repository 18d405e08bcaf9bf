"""A program's requests and replies as events of the session, and the check that no result got round a gate."""

from __future__ import annotations

import json

from playground.engine.answers import edit_notice
from playground.errors import UsageError
from playground.ipc.outcome import Outcome
from playground.ipc.program_messages import Ended, Rejected, Requesting, Watch
from playground.masking.credentials import provider_keys
from playground.program.conversations import Conversation, Conversations, mark
from playground.program.exchange import Exchange, Expected
from playground.program.program_calls import ProgramCalls
from playground.program.request import Request
from playground.program.run_state import Run, Send
from playground.program.tape import Take
from playground.sessions import events as ev
from playground.sessions import known_keys, recorded_requests
from playground.sessions.entries import Call, Step
from playground.sessions.session import new_id
from playground.text import count, one_line, same_json
from playground.wires.turns import Reply, Result, Said, items, prefacer

_NO_TOOLS = (
    "This request offers no tools. If the program reads calls from the model's text, "
    "only those that go through a framework's gate can be seen and approved."
)


def learn_keys(keys: list[str]) -> None:
    """A stand-in such as `ollama` or `EMPTY` is no secret."""
    known_keys.known.add(key for each in keys for key in provider_keys({"API_KEY": each}))


class ProgramRequests:
    def __init__(self, run: Run, calls: ProgramCalls) -> None:
        self._run, self._calls, self._session = run, calls, run.runner.session
        self._conversations = Conversations(self._session)
        self.in_flight: dict[str, tuple[Exchange, Conversation, Send]] = {}
        self.count = 0
        self._seams: dict[str, str] = {}
        self._distrusted: set[str] = set()
        self._excused: set[object] = set()
        """Results that a test has compared as values, and that differ only where it was told not to look."""

    def expected(self) -> list[Expected]:
        arriving = [each for exchange, _, _ in self.in_flight.values() for each in exchange.expected()]
        return [*(each for conversation in self._conversations.known for each in conversation.expected), *arriving]

    def begin(self, event: Requesting, send: Send) -> None:
        if (request := Request.read(event["url"], event["body"])) is None:
            send({"op": "go_on", "id": event["id"]})
            return
        learn_keys(list(request.keys()))
        known = self._conversations.find(request)
        self.count += 1
        first = "the program, started again" if self._run.restart else "the program's conversation"
        conversation = known or self._conversations.begin(first if self.count == 1 else "another conversation")
        is_retry = bool(known) and conversation.reply is None and list(map(mark, request.turns)) == conversation.asked
        prompts = [] if is_retry else self._take_results(conversation, request, is_new=known is None)
        self._conversations.heard_from(conversation, request)
        watch = Watch(op="watch", id=event["id"], tools=list(request.tools), distrusted=list(self._distrusted))
        if _tell_of_edits(conversation, request):
            watch["body"] = json.dumps(request.body)
        step = self._record(conversation, request, prompts)
        if self.count == 1 and not request.tools and not self._run.tape:
            self._session.note(_NO_TOOLS, severity="warning")
        take = self._from_tape(request, send)
        exchange = Exchange(event["id"], self._session, step, request, event["inside"], take)
        self.in_flight[event["id"]] = exchange, conversation, send
        try:
            if take:
                watch["canned"] = take.canned(request.url)
        except UsageError as error:
            self._run.fail(send, str(error))
        if not self._run.failure:
            send(watch)

    def _record(self, conversation: Conversation, request: Request, prompts: list[str]) -> Step:
        session, branch = self._session, conversation.branch
        if request.tools or not request.continues:
            session.record_tools(self._run.tools.offered(request.tools.values()))
            config = request.config(tuple(name for name in session.timeline.tools if name not in request.tools))
            if config != session.timeline.branches[branch].config:
                session.append(ev.Configured(config=config, conversation=branch))
        for text in prompts:
            session.append(ev.Prompted(id=new_id("prompt"), text=text, conversation=branch))
        # A new conversation mostly has the tools and the instructions of the one before it.
        others = (each.base for each in reversed(self._conversations.known) if each.base)
        base, name = conversation.base or next(others, None), new_id("step")
        recorded, conversation.base = recorded_requests.record(
            name, request.url, request.body, request.wire.HISTORY, base
        )
        step = session.append(ev.Requested(id=name, recorded=recorded, conversation=branch))
        assert isinstance(step, Step)
        step.live, step.live_status, step.live_startup_ms = True, "waiting for the model", 0
        return step

    def _take_results(self, conversation: Conversation, request: Request, is_new: bool) -> list[str]:
        """Give each result that the request brings to its call. Returns what the user said."""
        turns, waiting = request.new_turns, conversation.expected
        conversation.expected = []
        said = [turn for turn in turns if isinstance(turn, Said)]
        results = [turn for turn in turns if isinstance(turn, Result)]
        if is_new and (earlier := len(request.turns) - len(said)):
            text = f"This conversation began with {count(earlier, 'earlier message')}, which the Raw tab has."
            self._session.append(ev.Noted(id=new_id("note"), text=text, conversation=conversation.branch))
            return [each.text for each in said]
        if waiting and said and not results and any(each.call for each in waiting):  # results, written as prose
            notices = [
                self._settle(each, Result("", each.wanted.name, said[0].text), conversation)
                for each in waiting
                if each.call
            ]
            if any(notices):
                conversation.prefaces[mark(said[0])] = "".join(notices)
            return []
        for result in results:
            by_id = [each for each in waiting if result.id and each.wanted.id == result.id]
            by_name = [each for each in waiting if each.wanted.name == result.name or not (result.name or result.id)]
            if expected := next(iter(by_id or by_name), None):
                waiting.remove(expected)
            if notice := self._settle(expected, result, conversation):
                conversation.prefaces[mark(result)] = notice
        return [each.text for each in said]

    def _settle(self, expected: Expected | None, result: Result, conversation: Conversation) -> str:
        """Returns what the model must be told of an edit."""
        if expected is None or expected.call is None:
            call = self._without_gate(expected, result, conversation.branch)
        else:
            call = expected.call
        if handle := self._calls.handle_of(call.id):  # it was held, and this is all that is ever known of it
            handle.finish(_as_outcome(result, "The tool could not be caught, so its duration and output are unknown."))
            return ""
        notice = ""
        if expected and call.arguments is not None and expected.arguments is not None:
            if not same_json(call.arguments, expected.arguments):
                notice = edit_notice(call.arguments, self._run.runner.settings.max_sent_chars)
            if expected.old and not same_json(expected.old.result, call.result):
                self._excused.add(mark(result))
        if call.finished and call.finished.sent != notice + result.text:
            self._session.append(ev.CallSent(id=call.id, sent=notice + result.text))
        return notice

    def _without_gate(self, expected: Expected | None, result: Result, branch: str) -> Call:
        name = expected.wanted.name if expected else result.name
        if self._seams.get(name) == "no_body":
            outcome = _as_outcome(result, "The framework deals with this call itself.")
            return self._calls.without_gate(expected, result, branch, outcome, ungated=False)
        if expected and (name not in expected.step.tools or expected.arguments is None):
            outcome = Outcome.failed(
                "invalid", "UnknownTool" if expected.arguments is not None else "InvalidJSON", result.text
            )
            return self._calls.without_gate(expected, result, branch, outcome, ungated=False)
        self._distrusted.add(name)
        call = self._calls.without_gate(expected, result, branch, _as_outcome(result, ""), ungated=True)
        text = (
            f"NOT APPROVED: the model was sent a result of {one_line(call.tool, 80)}, and that call passed no gate. "
            "It may have run. From now on a reply that calls it is held."
        )
        self._session.append(ev.Noted(id=new_id("note"), text=text, severity="error", conversation=branch))
        return call

    def rejected(self, event: Rejected) -> None:
        waiting = [each for each in self.expected() if each.call is None and each.wanted.name == event["name"]]
        if expected := max(waiting, key=lambda each: each.wanted.id == event["call_id"], default=None):
            outcome = Outcome.failed("invalid", "InvalidArguments", event["message"])
            self._calls.without_gate(expected, Result("", "", ""), expected.step.branch, outcome, ungated=False)

    def _from_tape(self, request: Request, send: Send) -> Take | None:
        run, tape = self._run, self._run.tape
        if tape is None or (run.restart and not tape.takes):
            return None
        turns = zip(request.places, request.turns, strict=True)
        take, found = tape.answer(request, [place for place, turn in turns if mark(turn) in self._excused])
        if run.is_test and take is None:
            run.fail(send, f"The program made request {self.count}, and the recording has only {tape.length}.")
        elif run.is_test and take and found:
            run.fail(send, f"Request {take.number} differs.", found)
        elif take is None:
            self._session.note(
                "The program has taken another course, so this request goes to the model.", severity="warning"
            )
        elif found:
            said = f"This request differs from the recorded one, first at {found[0].path}. The recorded reply is used."
            self._session.note(said, severity="warning")
        return take

    def end(self, event: Ended) -> None:
        exchange, conversation, send = self.in_flight.pop(event["id"])
        conversation.in_flight = False
        reply = exchange.end(event["error"])
        assert exchange.step.reply
        conversation.reply = None if exchange.step.reply.error else reply
        conversation.expected = exchange.expected()
        self._seams |= exchange.seams
        # A framework runs only the tools that it has. Another loop may run whatever a name leads it to.
        is_framework = bool(exchange.seams) and "function" not in exchange.seams.values()
        held = [
            each
            for each in conversation.expected
            if each.call is None
            and each.wanted.name not in exchange.seams
            and not (each.wanted.name in self._seams and not exchange.request.tools)
            and not (is_framework and each.wanted.name not in exchange.request.tools)
        ]
        if held and not event["error"]:
            self._calls.hold(event["id"], held, send)
        else:
            send({"op": "go_on", "id": event["id"]})

    def lost(self, send: Send, how: str) -> None:
        for key in [key for key, (_, _, owner) in self.in_flight.items() if owner == send]:
            self.end({"event": "ended", "id": key, "error": f"The program {how} before the reply was whole."})


def _as_outcome(result: Result, note: str) -> Outcome:
    outcome = Outcome.failed("error", "ToolError", result.text) if result.is_error else Outcome(result=result.text)
    outcome.notes, outcome.told = [note] if note else [], result.text
    return outcome


def _tell_of_edits(conversation: Conversation, request: Request) -> bool:
    """In the request, so that the program's own values stay as its tools made them. Says whether it was changed."""
    history, changed = items(request.wire, request.body), False
    for place, turn in zip(request.places, request.turns, strict=True) if conversation.prefaces else ():
        if not isinstance(turn, Reply) and (notice := conversation.prefaces.get(mark(turn))):
            (turn.preface if isinstance(turn, Result) else prefacer(history[place], "content"))(notice)
            changed = True
    return changed
