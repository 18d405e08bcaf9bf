"""A conversation from a trace, as the events of a session."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

from playground.importers import outcomes
from playground.importers.found import TracedReply, TracedResult, TracedRun
from playground.importers.threads import Thread, ThreadStep, TracedConversation
from playground.importers.values import arguments_of, label
from playground.ipc.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions.timeline import MAIN
from playground.text import call_line, count
from playground.traffic.events import replied
from playground.traffic.turns import Said

_TWICE = "The trace holds these arguments as JSON inside a JSON string. They were decoded twice."


def session_id(content: str) -> str:
    """It follows from the content, so that what is imported twice is saved once."""
    return f"import-{hashlib.sha256(content.encode('utf-8', 'backslashreplace')).hexdigest()[:14]}"


def _content(conversation: TracedConversation) -> Iterator[Any]:
    """The facts that make a conversation what it is, as plain JSON. A change here gives every import a new id."""

    def of_run(run: TracedRun | None) -> Any:
        if not run:
            return None
        outcome = [run.result and run.result.text, run.error and [run.error.type, run.error.message], run.status]
        return [run.name, run.call_id, run.arguments, run.unnamed, run.start, run.end, *outcome]

    tools: list[ToolSpec] = []
    for thread in conversation.threads:
        yield thread.kept
        for item in thread.items:
            if isinstance(item, Said):
                yield item.text
                continue
            answer = item.answer
            yield [answer.text, answer.reasoning, answer.model, answer.system, answer.start, answer.end]
            yield [answer.error and answer.error.message, [[each.name, each.arguments] for each in answer.hosted]]
            if answer.tools is not tools and answer.tools != tools:
                yield [[each.name, each.description, each.input_schema] for each in answer.tools]
            tools = answer.tools
            for call in item.calls:
                told = call.result and [call.result.text, call.result.status]
                yield [call.wanted.id, call.wanted.name, call.wanted.arguments, told, of_run(call.run)]
    yield from map(of_run, conversation.runs)


def _place(thread: Thread) -> tuple[int, float]:
    """A sub-agent comes after its call, and a fork after what it forks from.

    Of the others the longest comes first, as a short one is mostly a guardrail.
    """
    root = thread
    while root.parent:
        root = root.parent
    if (step := _next_step(root.items)) and step.answer.within:
        return 2, step.answer.start or step.answer.end or 0
    return (1, 0) if thread.parent else (0, -len(thread.items))


class SessionEvents:
    """`undated` stands in for the time where the trace has none. No duration is ever taken from it.

    `lost` names the calls and results in the file that belong to it and were not read.
    """

    def __init__(self, conversation: TracedConversation, source: str, undated: float, lost: list[str]) -> None:
        threads = conversation.threads
        self._answers = [item.answer for each in threads for item in each.items if isinstance(item, ThreadStep)]
        self.id = session_id(json.dumps(list(_content(conversation)), check_circular=False))
        times = [each.start or each.end for each in self._answers] + [each.start for each in conversation.runs]
        self._is_dated = any(times)
        self._now = began = min(filter(None, times), default=undated)
        self.events: list[ev.Event] = []
        self._tools: dict[str, ToolSpec] = {}
        self._offered: list[ToolSpec] = []
        self._config = ev.ModelConfig()
        self._opening: str | None = None
        """A branch that has no request yet. Its first settings are not shown as a change."""
        self._call_ids: set[str] = set()
        self._branches: dict[Thread, tuple[str, list[str]]] = {}
        self._configs: dict[Thread, ev.ModelConfig] = {}
        self._run_ids: dict[TracedRun | str, str] = {}
        """The id of each call so far, by its span and by its id in the trace."""
        self._unasked = dict.fromkeys(conversation.runs)
        for thread in sorted(threads, key=_place):
            if thread.items:
                self._thread(thread)
            elif thread.parent in self._branches:
                self._branches[thread] = self._branches[thread.parent]
        if len({name for name, _ in self._branches.values()}) > 1:
            self.events.append(ev.Switched(at=self._now, id=MAIN))
        for run in list(self._unasked):
            self._unasked_call(run)
        if not any(event.type == "prompted" for event in self.events):
            names = dict.fromkeys(event.tool for event in self.events if event.type == "proposed")
            self.events.append(ev.Titled(at=self._now, title=f"Imported: {', '.join(names) or source}"))
        lacks = self._lacks(conversation)
        said = f"Imported from {source}." + (f" It lacks {', '.join(lacks)}." if lacks else "")
        self.events[:0] = [ev.SessionStarted(at=began, id=self.id), ev.Noted(at=began, id="imported", text=said)]
        if lost:
            text = f"{len(lost):,} of the trace's calls and results could not be imported."
            self.events.insert(2, ev.Noted(at=began, id="lost", text=text, detail="\n".join(lost), severity="warning"))

    def _new_id(self, kind: str) -> str:
        return f"{kind}_{self.id.removeprefix('import-')}_{len(self.events)}"

    def _call_id(self, given: str) -> str:
        name = given if given and given not in self._call_ids else f"call_{len(self.events)}_{len(self._call_ids)}"
        self._call_ids.add(name)
        return name

    def _unasked_call(self, run: TracedRun) -> None:
        del self._unasked[run]
        parent = self._run_ids.get(run.caller)
        self._call(self._call_id(run.call_id), run.name, self._named(run), None, None, run, parent)

    def _caller(self, run: TracedRun | None) -> str | None:
        """The id of the nearest call around a request."""
        for _ in range(50):  # parents may form a circle
            if run is None:
                break
            if run in self._unasked:
                self._unasked_call(run)
            if found := self._run_ids.get(run) or self._run_ids.get(run.call_id):
                return found
            run = run.within
        return None

    def _thread(self, thread: Thread) -> None:
        name, self._opening = f"b{len(self._branches)}" if self._branches else MAIN, None
        if thread.parent and thread.parent in self._branches:
            parent, ids = self._branches[thread.parent]
            before = ids[thread.kept] if thread.kept < len(ids) else None
            reason = "the trace goes on from here in another way"
            self.events.append(ev.Branched(at=self._now, id=name, parent=parent, before=before, reason=reason))
            self._config = self._configs.get(thread.parent, self._config)
        elif name != MAIN:
            is_inside = any(isinstance(each, ThreadStep) and each.answer.within for each in thread.items)
            reason = "a sub-agent's conversation" if is_inside else "another conversation in the same trace"
            self.events.append(ev.Branched(at=self._now, id=name, parent=MAIN, before=None, reason=reason, apart=True))
            self.events.append(ev.Switched(at=self._now, id=name))
            self._config, self._opening = ev.ModelConfig(), name
        ids = []
        for index, item in enumerate(thread.items):
            ahead = item if isinstance(item, ThreadStep) else _next_step(thread.items[index : index + 5])
            if ahead:
                self._now = ahead.answer.start or ahead.answer.end or self._now
            if isinstance(item, Said):
                ids.append(self._new_id("prompt"))
                self.events.append(ev.Prompted(at=self._now, id=ids[-1], text=item.text))
            else:
                ids.append(self._step(item))
        self._branches[thread], self._configs[thread] = (name, ids), self._config

    def _configure(self, answer: TracedReply) -> None:
        if answer.tools is not self._offered:
            self._offer(answer.tools)
        if (model := answer.model or self._config.model) != self._config.model or answer.system != self._config.system:
            self._config = ev.ModelConfig(model=model, system=answer.system)
            self.events.append(ev.Configured(at=self._now, config=self._config, conversation=self._opening))
        self._opening = None

    def _offer(self, tools: list[ToolSpec]) -> None:
        self._offered = tools
        if changed := [spec for spec in tools if self._tools.get(spec.name) != spec]:
            self._tools.update((spec.name, spec) for spec in changed)
            self.events.append(ev.ToolsChanged(at=self._now, tools=changed))
        # Some formats list the definitions only when they change.
        offered = {spec.name for spec in tools} or self._tools.keys()
        if removed := [name for name in self._tools if name not in offered]:
            self._tools = {name: spec for name, spec in self._tools.items() if name in offered}
            self.events.append(ev.ToolsChanged(at=self._now, removed=removed))

    def _step(self, step: ThreadStep) -> str:
        answer = step.answer
        self._configure(answer)
        parent = self._caller(answer.within)
        name = self._new_id("step")
        self.events.append(ev.Requested(at=self._now, id=name, parent=parent))
        self._now = max(self._now, answer.end or 0)
        ids = [self._call_id(label(call.wanted.id)) for call in step.calls]
        reply = replied(name, answer, ids, answer.cost, at=self._now, error=answer.error, timed=_is_timed(answer))
        self.events.append(reply)
        for hosted in answer.hosted:
            text = f"The provider ran {call_line(hosted.name, hosted.parsed(), 200)}"
            self.events.append(ev.Noted(at=self._now, id=self._new_id("note"), text=text, kind="hosted"))
        for call, each in zip(step.calls, reply.tool_calls, strict=True):
            arguments, was_twice = arguments_of(each.arguments)
            arguments = arguments if isinstance(arguments, dict) else None
            done = self._call(each.id, each.name, arguments, name, call.result, call.run, parent)
            if was_twice:
                self.events[-1] = done.replace(notes=(*done.notes, _TWICE))
            if call.wanted.id:
                self._run_ids[call.wanted.id] = each.id
        return name

    def _named(self, run: TracedRun) -> dict[str, Any] | None:
        """A span's arguments. Their order is not trusted to name those that lost their names, unless there is one."""
        if not run.unnamed:
            return run.arguments
        spec = self._tools.get(run.name)
        names = list(spec.input_schema.get("properties") or []) if spec else []
        return {names[0]: run.unnamed[0]} if len(names) == len(run.unnamed) == 1 else None

    def _call(
        self,
        name: str,
        tool: str,
        arguments: dict[str, Any] | None,
        step: str | None,
        told: TracedResult | None,
        run: TracedRun | None,
        parent: str | None = None,
    ) -> ev.CallFinished:
        if run:
            self._run_ids[run] = name
        start = run.start if run and run.start else self._now
        done = outcomes.finished(name, max(start, run.end or 0) if run else start, told, run)
        self.events.append(
            ev.CallProposed(
                at=start, id=name, tool=tool, arguments=arguments, step=step, origin="import", parent=parent
            )
        )
        edited = run.arguments if run and run.status else told.edited if told else None
        if edited is not None and edited != arguments:
            self.events.append(ev.CallDecided(at=start, id=name, verdict="run", by="the trace's user", edited=edited))
        if done.status not in ("denied", "invalid", "unknown"):
            self.events.append(ev.CallStarted(at=start, id=name))
        self.events.append(done)
        return done

    def _lacks(self, conversation: TracedConversation) -> list[str]:
        calls = [event for event in self.events if event.type == "finished"]
        answers = [each for each in self._answers if not each.error]
        lacks = []
        for what, missing in {
            "tool durations": [not each.timed for each in calls],
            "results": [each.status == "unknown" for each in calls],
            "model durations": [not _is_timed(each) for each in answers],
            "token counts": [not each.tokens for each in answers],
        }.items():
            if any(missing):
                lacks.append(what if all(missing) else f"{sum(missing):,} of {len(missing):,} {what}")
        absent = {
            "the model's messages": not self._answers,
            "the model's name": answers and not any(each.model for each in answers),
            "a system prompt": answers and not any(each.system for each in answers),
            "tool definitions": calls and not any(each.tools for each in self._answers),
            f"the calls of {count(conversation.orphans, 'result')}": conversation.orphans,
            "the date (the file's is shown)": not self._is_dated,
        }
        return lacks + [what for what, holds in absent.items() if holds]


def _next_step(items: list[Said | ThreadStep]) -> ThreadStep | None:
    return next((each for each in items if isinstance(each, ThreadStep)), None)


def _is_timed(answer: TracedReply) -> bool:
    return bool(answer.start and answer.end and answer.end >= answer.start)
