"""A recorded run of a program, to answer its requests again: as a test, or to bring it back to one call."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from playground.errors import UsageError
from playground.program.take import Take
from playground.replay.comparison import Difference, Ignored, differences
from playground.replay.generated import Generated, Ids, NewValues, Pairs
from playground.replay.recorded import outcome_of
from playground.replay.unseen import shows
from playground.sessions import events as ev
from playground.sessions.entries import Call, Step
from playground.sessions.masker import is_masked
from playground.sessions.recorded_requests import body_of
from playground.sessions.timeline import Timeline
from playground.text import same_json
from playground.traffic import formats
from playground.traffic.comparable import as_read, history_of, latest_prompt, part_named, without_labels
from playground.traffic.formats.base import Format
from playground.traffic.request import Request
from playground.traffic.turns import MALFORMED, Json, ModelCall, Result

_COMPARED = 50


class Tape:
    """The latest run in a session, or the one that `until` was made in, up to that call or request.

    Attributes:
        enclosing: The ids of the calls that `until` was made inside. They must really run again to reach it.
        typed: The lines that the program read.
        typed_in_calls: The ids of those that were typed while a call ran, other than an enclosing one.
        inbound: The requests to its web server, each with the text of its response's note if it had one.
        problem: What was amiss with the latest request, with its differences.
        left: How many recorded requests have yet to be made.
        may_go_live: From the first request that differs, the model is asked.
        side_requests: The other requests to a provider that have yet to be made.
        status: The exit status that the program chose.
        unrepeatable: The ids of the calls that a restart skipped, and that need requests or input which this run lacks.
        unseen: Differences in results that the model was not sent, each with its call.
    """

    def __init__(
        self,
        timeline: Timeline,
        ignore: Sequence[str] = (),
        until: Call | Step | None = None,
        may_go_live: bool = False,
    ) -> None:
        self.until, self.ignore, self.may_go_live, self.has_gone_live = until, list(ignore), may_go_live, False
        self.enclosing: set[str] = set()
        parent = until.proposed.parent if isinstance(until, Call) else until and until.parent
        while outer := timeline.calls.get(parent or ""):
            self.enclosing.update(each.id for each in timeline.attempts(outer))
            parent = outer.proposed.parent
        self._others = timeline.calls.keys() - self.enclosing
        events = timeline.events
        if until:
            made = (
                n
                for n, each in enumerate(events)
                if isinstance(each, ev.CallProposed | ev.Requested) and each.id == until.id
            )
            events = events[: next(made)]
        launches = [n for n, each in enumerate(events) if isinstance(each, ev.Noted) and each.kind == "launch"]
        self.typed: list[ev.Noted] = []
        self.typed_in_calls: set[str] = set()
        running: set[str] = set()
        self.inbound: list[tuple[ev.Noted, str | None]] = []
        self.had_terminal = any(isinstance(each := events[n], ev.Noted) and each.terminal for n in launches[-1:])
        responses = {
            each.parent: each.text for each in events if isinstance(each, ev.Noted) and each.kind == "response"
        }
        self.problem: tuple[str, list[Difference]] | None = None
        self._takes: list[Take] = []
        self._loose: list[Call] = []
        """Calls that belong to no reply."""
        bodies: dict[str, Json] = {}
        self.events = events[launches[-1] :] if launches else []
        self._skipped = [each for each in self.events if isinstance(each, ev.CallProposed) and each.stands_for]
        repeatable = _self_contained(events) if self._skipped else set()
        self.unrepeatable = {each.id for each in self._skipped if each.stands_for not in repeatable}
        self.values = NewValues(_generated_in(timeline, self.events, self._skipped))
        self.side_requests = [each for each in self.events if isinstance(each, ev.SideRequest)]
        self.status = next((each.status for each in self.events if isinstance(each, ev.ProgramExited)), 0)
        self._has_denial = any(each.type == "finished" and each.status == "denied" for each in self.events)
        self.unseen: list[tuple[Difference, Call]] = []
        for event in self.events:
            if isinstance(event, ev.Noted) and event.kind == "input":
                self.typed.append(event)
                self.typed_in_calls |= {event.id} if running - self.enclosing else set()
            elif isinstance(event, ev.CallStarted | ev.CallFinished):
                (running.add if isinstance(event, ev.CallStarted) else running.discard)(event.id)
            elif isinstance(event, ev.Noted) and event.kind == "inbound":
                self.inbound.append((event, responses.get(event.id)))
            elif isinstance(event, ev.CallProposed) and event.step is None:
                self._loose.append(timeline.calls[event.id])
            elif isinstance(event, ev.Requested) and (reply := timeline.steps[event.id].reply) and reply.recorded:
                step, calls = timeline.steps[event.id], [timeline.calls.get(each.id) for each in reply.tool_calls]
                self._takes.append(
                    Take(len(self._takes) + 1, step, body_of(timeline, step, bodies), reply.recorded, calls)
                )
        if isinstance(until, Step):  # it is known by its body, and then goes to the model
            unused = ev.RecordedReply(status=0, content_type="", body=None)
            self._takes.append(Take(len(self._takes) + 1, until, body_of(timeline, until, bodies), unused, []))
        elif until and not until.in_conversation:
            self._loose.append(until)
        self.length = self.left = len(self._takes)
        self._unplayed = dict.fromkeys(self._takes)
        self._by_size: dict[Format, dict[int, list[Take]]] = {}
        self._excused: set[tuple[str, str]] = set()
        self._agreed: tuple[list[Any], list[Any]] = [], []
        """The recorded and the new conversation that matched last."""
        self._has_arrived = False

    def excuse(self, result: Result, notice: str, old: Call, call: Call) -> None:
        """A result that has been compared as a value is not compared again as text, if it differs where it may."""
        if not (self.until or self.ignore or is_masked(old.result)) or same_json(outcome_of(old), outcome_of(call)):
            return
        left, in_all = (len(self._outcome_differences(old, call, paths)) for paths in (self.ignore, []))
        if self.until or left < in_all or is_masked(old.result):
            self._excused |= {(result.id, result.text), (result.id, notice + result.text)}

    def _outcome_differences(self, old: Call, call: Call, ignore: list[str]) -> list[Difference]:
        before, now, pairs = outcome_of(old), outcome_of(call), Pairs()
        before = self.values.aligned(before, now, pairs)
        self.values.keep(pairs)
        return differences(before, now, Ignored(ignore, call.tool))

    def compare_outcome(self, old: Call, call: Call) -> list[Difference]:
        """What the model was not sent of a result is left in `unseen`, until the program's output is known."""
        found, sent = self._outcome_differences(old, call, self.ignore), old.finished.sent if old.finished else ""
        has_parts = old.status == call.status == "ok" and isinstance(old.result, dict | list)
        if sent and has_parts and not any(shows(sent, each.old, each.new) for each in found):
            self.unseen += [(each, call) for each in found]
            return []
        return found

    def answer(self, request: Request, is_amended: bool) -> Take | None:
        """Take the recording of a request. A restart also accepts the nearest one that is at the same point."""
        self.problem = None
        if self.has_gone_live:
            return None
        take, found, is_alike = self._nearest(request, is_amended)
        if self.until:
            take = self._on_the_way_back(take if is_alike else self._after_more_history(request), found)
        elif take is None:
            self.problem = f"The program made request {self.length + 1}, and the recording has only {self.length}.", []
        elif found:
            self.problem = f"Request {take.number} differs{part_named(found[0].path, request)}.", found
        if self.problem and self.may_go_live:
            self.go_live()
            return None
        if take:
            del self._unplayed[take]
            self.left -= 1
        return None if take and take.step is self.until else take

    def go_live(self) -> None:
        self.has_gone_live, self.left = True, 0
        self._loose += [call for take in self._unplayed for call in take.calls if call]

    def closest(self, versions: list[Request], is_amended: bool) -> Request:
        """Of a request and its changed versions, the first that is most like a recorded one."""
        return min(versions, key=lambda each: len(self._nearest(each, is_amended)[1])) if versions[1:] else versions[0]

    def compare_response(self, old: tuple[int, Any], new: tuple[int, Any]) -> list[Difference]:
        """The status and body of a response from the program's web server."""
        return self.compare({"status": old[0], "body": old[1]}, {"status": new[0], "body": new[1]}, "response")

    def with_new_values(self, text: str) -> str:
        """A recorded request to the program's web server, as it is to be sent now."""
        return str(self.values.applied(text))

    def is_same(self, old: Any, new: Any) -> bool:
        """Apart from generated values."""
        return same_json(self.values.aligned(old, new, Pairs()), new)

    def _after_more_history(self, request: Request) -> Take | None:
        """A program that saves its conversation comes back with the last run in it. Its latest prompt places it."""
        if self._has_arrived or not (place := latest_prompt(request)):
            return None
        for take in itertools.islice(self._unplayed, _COMPARED):
            recorded = Request.read(request.url, take.body, request.format)
            if recorded and latest_prompt(recorded) == place and len(recorded.turns) < len(request.turns):
                take.renew_call_ids(request)
                return take
        return None

    def _on_the_way_back(self, take: Take | None, found: list[Difference]) -> Take | None:
        """A request that was made inside another call is that call's alone, and after `until` only the same will do."""
        if take and take.step is self.until:
            self._has_arrived = True
            return take
        if found and (self._has_arrived or (take and take.step.parent in self._others)):
            return None
        if found:
            outcome = "The recorded reply is used" if take else "It goes to the model"
            self.problem = f"This request differs from the recorded one, first at {found[0].path}. {outcome}.", []
        self._has_arrived |= bool(take and isinstance(self.until, Call) and take.step.id == self.until.proposed.step)
        return take

    def _nearest(self, request: Request, is_amended: bool) -> tuple[Take | None, list[Difference], bool]:
        """With its differences, and whether its conversation is as long."""
        format = request.format
        if format not in self._by_size:
            self._by_size[format] = sizes = dict[int, list[Take]]()
            for take in self._takes:
                sizes.setdefault(len(history_of(format, take.body, in_order=False)), []).append(take)
        same_size = self._by_size[format].get(len(history_of(format, request.body, in_order=False)), [])
        same_size[:] = [each for each in same_size if each in self._unplayed]
        if same := next((each for each in same_size if each.body == request.body), None):
            return same, [], True
        nearest: tuple[Take | None, list[Difference]] = None, []
        for take in same_size[:_COMPARED] or list(itertools.islice(self._unplayed, 1)):
            found = self._differences(take.body, request)
            if not found or ((is_amended or self._skipped) and self._says_the_same(take.body, request)):
                return take, [], True
            if nearest[0] is None or len(found) < len(nearest[1]):
                nearest = take, found
        return *nearest, bool(same_size)

    def _differences(self, recorded: Json, request: Request) -> list[Difference]:
        """Only what a conversation has gained since its last match is compared."""
        format, recorded, body = request.format, without_labels(recorded), without_labels(request.body)
        before, now = recorded.get(format.history), body.get(format.history)
        if not (isinstance(before, list) and isinstance(now, list)):
            return self.compare(recorded, body, "request")
        start = len(self._agreed[0])
        if format is formats.GEMINI or (before[:start], now[:start]) != self._agreed:
            start = 0
        old, new = (
            dict(enumerate(history_of(format, {format.history: each[start:]}), start)) for each in (before, now)
        )
        for place in old.keys() & new.keys():
            if old[place] == new[place] or self._is_excused(format, new[place]):
                del old[place], new[place]
        if not (found := self.compare(recorded | {format.history: old}, body | {format.history: new}, "request")):
            self._agreed = before, now
        return found

    def compare(self, old: Any, new: Any, root: str) -> list[Difference]:
        """If there are none, the generated values of the two are partners from now on."""
        ignored, pairs = Ignored([each.removeprefix(f"{root}.") for each in self.ignore], root), Pairs()
        old = self.values.aligned(old, new, pairs)
        found = differences({"status": "ok", "result": old}, {"status": "ok", "result": new}, ignored)
        if not found or root == "response":  # a response has only the one recording
            self.values.keep(pairs)
        return [replace(each, path=each.path.replace("result", root, 1)) for each in found]

    def _is_excused(self, format: Format, item: Any) -> bool:
        turns = format.turns(item) if self._excused and isinstance(item, dict) else ()
        return any(isinstance(each, Result) and (each.id, each.text) in self._excused for each in turns)

    def _says_the_same(self, recorded: Json, request: Request) -> bool:
        """What we put into a request may be laid out otherwise than what a program put there when it was recorded."""
        try:
            old, new = as_read(request.with_body(recorded)), as_read(request)
        except MALFORMED:
            return False
        for key, text in new["results"].items():
            if (key.partition(" ")[2], text) in self._excused:
                old["results"][key] = text
        return not self.compare(old, new, "request")

    def loose_call(self, tool: str, arguments: dict[str, Any], is_partial: bool = False) -> Call | None:
        """A stream is cut in other places each time, so a partial call is matched only if a restart is for it."""
        named = [call for call in self._loose if call.tool == tool and call.proposed.partial == is_partial]
        named = [call for call in named if call is self.until or not is_partial]
        if call := next((each for each in named if self.is_same(each.proposed.arguments, arguments)), None):
            self._loose.remove(call)
        return call

    def next_output(self, tool: str) -> Call | None:
        """The call that an output function's partial runs led up to, or else the last of those."""
        named = [call for call in self._loose if call.tool == tool]
        return next((call for call in named if not call.proposed.partial), named[-1] if named else None)

    def may_lack(self, output_function: str, is_partial: bool) -> bool:
        """Whether a run of it that is not in the recording is no difference.

        Partial runs depend on how a stream is cut, and format 1 of saved runs may have no call for it at all.
        """
        if self.has_gone_live:
            return False
        if self.next_output(output_function):
            return is_partial
        return not self._has_denial

    def same_call(self, asked: ModelCall) -> Call | None:
        """A recorded call that the model has now made again, word for word. It is decided as it was then."""
        return None if (arguments := asked.parsed()) is None else self.loose_call(asked.name, arguments)


def tape_of(timeline: Timeline, ignore: Sequence[str], name: str, may_go_live: bool = False) -> Tape:
    if not (tape := Tape(timeline, ignore, may_go_live=may_go_live)).length:
        raise UsageError(
            f"{name} holds no replies that were recorded by `playground run`, so there is nothing to replay."
        )
    return tape


def _self_contained(events: list[ev.Event]) -> set[str]:
    """The ids of the calls that ran without asking anything of a provider or the user."""
    running, ended = set[str](), set[str]()
    for event in events:
        if isinstance(event, ev.CallStarted):
            running.add(event.id)
        elif isinstance(event, ev.CallFinished) and event.id in running:
            running.remove(event.id)
            ended.add(event.id)
        elif isinstance(event, ev.Requested | ev.CallProposed):
            running.discard(event.parent or "")
        elif isinstance(event, ev.SideRequest) or (isinstance(event, ev.Noted) and event.kind == "input"):
            running.clear()
    return ended


def _generated_in(timeline: Timeline, events: list[ev.Event], skipped: list[ev.CallProposed]) -> Generated:
    """`events` are those of one run. After a restart it also holds ids and times that the runs before it made."""
    reports = [each for each in timeline.events if isinstance(each, ev.ValuesGenerated)]
    made = Generated(Ids(name for each in reports for name in each.ids))
    made.started, made.ended = (events[0].at, events[-1].at) if events else (0, 1)
    originals = (timeline.calls.get(each.stands_for or "") for each in skipped)
    made.started = min([made.started, *(each.at for each in originals if each)])
    made.utc_offset = reports[-1].utc_offset if reports else made.utc_offset
    return made
