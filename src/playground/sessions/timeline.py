"""Events folded into what the screen, the command line and the exports all read."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from playground.ipc.definition import ToolSpec
from playground.sessions import events as ev
from playground.sessions.call_tree import CallTree
from playground.sessions.entries import Branch, Call, Entry, Note, Prompt, Step
from playground.text import count, one_line

MAIN = "main"
ANOTHER_CONVERSATION = "another conversation"
_TRANSFER = re.compile(r"(?:transfer|hand_?off)(?:_back)?_to_(\w+)")


@dataclass(frozen=True)
class Totals:
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    estimated: bool = False
    priced: int = 0
    unpriced: int = 0

    def plus(self, usage: ev.Usage | None) -> Totals:
        if usage is None:
            return self
        return Totals(
            self.input_tokens + usage.input_tokens,
            self.output_tokens + usage.output_tokens,
            self.cost + (usage.cost or 0),
            self.estimated or usage.estimated,
            self.priced + (usage.cost is not None),
            self.unpriced + (usage.cost is None),
        )

    @classmethod
    def of(cls, entries: Iterable[Entry]) -> Totals:
        totals = cls()
        for entry in entries:
            if isinstance(entry, Step) and entry.reply:
                totals = totals.plus(entry.reply.usage)
        return totals

    @property
    def price(self) -> str:
        if not self.priced:
            return "price unknown"
        amount = "<$0.0001" if 0 < self.cost < 0.0001 else f"${self.cost:.4f}" if self.cost else "free"
        return amount + (" + unknown" if self.unpriced else "")

    def __str__(self) -> str:
        if not self.priced + self.unpriced:
            return "no token counts"
        tokens = f"↑{self.input_tokens:,} ↓{self.output_tokens:,}"
        return f"{tokens}{' (estimated)' if self.estimated else ''} · {self.price}"


class Timeline:
    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.id = ""
        self.started = 0.0
        self.events: list[ev.Event] = []
        self.tools: dict[str, ToolSpec] = {}
        self.branch = Branch(MAIN)
        self.branches = {MAIN: self.branch}
        self.calls: dict[str, Call] = {}
        self.latest_runs: dict[str, Call] = {}
        """For each tool, the latest call in which its own code ran."""
        self.steps: dict[str, Step] = {}
        self.totals = Totals()
        self.located: ev.Located | None = None
        self._title = ""
        self._tools_shared = False
        self._is_nested = False
        self._tree: CallTree | None = None
        self._shown: tuple[Branch, CallTree, list[Entry]] | None = None
        for event in events:
            self.apply(event)

    @property
    def entries(self) -> list[Entry]:
        """The current branch, in order."""
        return self.branch.entries

    @property
    def tree(self) -> CallTree:
        if self._tree is None:
            self._tree = CallTree(self.branches.values())
        return self._tree

    @property
    def nesting(self) -> CallTree | None:
        """The tree, if any entry has a parent. A long chat is spared making it for each frame."""
        return self.tree if self._is_nested else None

    @property
    def tops(self) -> list[Branch]:
        """The branches that a user goes between. The others are shown inside these."""
        return self.nesting.tops if self.nesting else list(self.branches.values())

    @property
    def top(self) -> Branch:
        return self.nesting.top_of(self.branch) if self.nesting else self.branch

    @property
    def shown(self) -> list[Entry]:
        """The notebook's cells: each entry of the top branch, and after it those that were made inside it."""
        if (tree := self.nesting) is None:
            return self.entries
        if self._shown is None or self._shown[:2] != (self.top, tree):
            self._shown = self.top, tree, [entry for _, entry in tree.walk(tree.roots(self.top))]
        return self._shown[2]

    def conversation_of(self, entry: Entry) -> Branch:
        """The branch in which to look for the entries around this one."""
        return self.nesting.branch_of.get(entry, self.branch) if self.nesting else self.branch

    @property
    def config(self) -> ev.ModelConfig:
        return self.branch.config

    @property
    def title(self) -> str:
        if self._title:
            return self._title
        prompt = next((each for each in self.branches[MAIN].entries if isinstance(each, Prompt)), None)
        if prompt:
            return one_line(prompt.text, 80)
        names = ", ".join(dict.fromkeys(call.tool for call in self.calls.values()))
        clients = ", ".join(dict.fromkeys(filter(None, (call.proposed.client for call in self.calls.values()))))
        return (
            one_line(f"{count(len(self.calls), 'call')} by {clients or 'hand'}: {names}", 80)
            if names
            else "Empty session"
        )

    def holds(self, entry: Entry) -> bool:
        if isinstance(entry, Call | Step):
            return entry in (self.calls.get(entry.id), self.steps.get(entry.id))
        return any(entry in branch.entries for branch in self.branches.values())

    def original(self, call: Call) -> Call:
        """The call that a chain of reruns began with."""
        while call.proposed.rerun_of in self.calls:
            call = self.calls[call.proposed.rerun_of]
        return call

    def attempts(self, call: Call) -> list[Call]:
        """The paused calls that it resumes, the earliest first, and then the call itself."""
        calls = [call]
        while (name := calls[0].proposed.resumes) and (paused := self.calls.get(name)) and paused not in calls:
            calls.insert(0, paused)
        return calls

    def calls_before(self, rerun: Call) -> list[Call]:
        """Those that had run in the same worker when the call was first made, and so made the state that it saw."""
        first = self.original(rerun)
        if not (first.started and first.finished and first.finished.worker):
            return []
        return [
            each for each in self._ran_in(first.finished.worker) if each.started and each.started.at < first.started.at
        ]

    def _ran_in(self, worker: str) -> list[Call]:
        ran = [each for each in self.calls.values() if each.finished and each.finished.worker == worker]
        return sorted(ran, key=lambda each: each.started.at if each.started else each.at)

    def _lacked(self, rerun: Call, worker: str) -> int:
        if rerun.proposed.accepted or not (before := self.calls_before(rerun)):
            return 0
        made = [(each.tool, each.arguments) for each in self._ran_in(worker) if each is not rerun]
        lost = [each for each in before if each.finished and each.finished.worker != worker]
        return sum((each.tool, each.arguments) not in made for each in lost)

    def is_approved(self, call: Call) -> bool:
        """Whether a person typed its arguments, or they have passed approval. If not, they may not run unasked."""
        while call.origin != "import" and not call.started:
            if call.proposed.rerun_of not in self.calls:
                return call.origin == "hand"
            call = self.calls[call.proposed.rerun_of]
        return call.origin != "import"

    def needs_no_approval(self, call: Call) -> bool:
        """Whether it was typed by hand, or is a rerun by hand of a call that was approved."""
        earlier = self.calls.get(call.proposed.rerun_of or "")
        return call.origin == "hand" and (earlier is None or self.is_approved(earlier))

    def written_arguments(self, call: Call) -> str:
        """The text that the model wrote for a call's arguments; empty for a call by hand."""
        step = self.steps.get(call.proposed.step or "")
        return (
            next((each.arguments for each in step.reply.tool_calls if each.id == call.id), "")
            if step and step.reply
            else ""
        )

    def apply(self, event: ev.Event) -> Entry | None:
        """Fold in one event. Returns the entry that it added or changed. Raises `KeyError` if it refers to nothing."""
        entry = self._fold(event)
        self.events.append(event)
        return entry

    def _fold(self, event: ev.Event) -> Entry | None:
        named = event.conversation if isinstance(event, ev.Placed) else None
        branch = self.branches[named] if named else self.branch
        match event:
            case ev.CallProposed():
                self.calls[event.id] = call = Call(event, branch.turn, self.tools.get(event.tool), located=self.located)
                if event.from_text and event.step:
                    self.steps[event.step].adopted += (call,)
                if event.resumes and (paused := self.calls.get(event.resumes)):
                    paused.resumed, branch.answers[self.attempts(call)[0].id] = call, call.id
                return self._add(branch, call)
            case ev.CallValidated() | ev.CallDecided() | ev.CallStarted() | ev.CallFinished():
                call = self.calls[event.id]
                setattr(call, event.type, event)
                if event.type == "finished" and call.started and call.started.unchecked and not call.validated:
                    call.decided = call.started = None
                if event.type == "finished" and call.started and event.timed and event.stand_in in (None, "delay"):
                    self.latest_runs[call.tool] = call
                if event.type == "validated":
                    call.spec, call.first_validated = self.tools.get(call.tool), call.first_validated or event
                elif event.type == "finished" and event.worker and call.proposed.rerun_of:
                    call.lacked = self._lacked(call, event.worker)
                return call
            case ev.CallSent():
                call = self.calls[event.id]
                call.finished = call.finished and call.finished.replace(sent=event.sent)
                return call
            case ev.Prompted():
                branch.turn += 1
                return self._lead(branch, Prompt(event.id, event.at, event.text, branch.turn))
            case ev.Requested():
                self._tools_shared = True
                self.steps[event.id] = step = Step(
                    event.id,
                    event.at,
                    branch.turn,
                    branch.id,
                    branch.config,
                    self.tools,
                    requires_call=event.requires_call,
                    recorded=event.recorded,
                    parent=event.parent,
                    agent=event.agent,
                )
                self._introduce(branch, step)
                return self._add(branch, step)
            case ev.Replied():
                self.steps[event.id].reply = event
                self.totals = self.totals.plus(event.usage)
                return self.steps[event.id]
            case ev.Noted():
                note = Note(event.id, event.at, event.text, event.detail, event.severity, event.source, event.kind)
                note.parent = event.parent or (branch.latest.parent if named and branch.latest else None)
                leads = named and branch.latest is None and note.kind == "note"
                return self._lead(branch, note) if leads else self._add(branch, note)
            case ev.Configured():
                before, branch.config = branch.config, event.config
                if named and branch.latest:  # tools that another conversation has brought since were never offered here
                    known = (name for name in self.tools if name in before.withheld or name not in branch.latest.tools)
                    before = before.replace(withheld=tuple(known))
                if self.steps and (not named or before.model) and (changes := _differences(before, event.config)):
                    return self._lead(branch, Note(f"config-{len(self.events)}", event.at, changes))
            case ev.ToolsChanged():
                if self._tools_shared:  # earlier requests keep the definitions that they were sent
                    self.tools, self._tools_shared = dict(self.tools), False
                self.tools.update((spec.name, spec) for spec in event.tools)
                for name in event.removed:
                    self.tools.pop(name, None)
            case ev.Branched(apart=True):
                self.branches[event.id] = other = Branch(event.id, event.reason)
                note = Note(f"branch-{event.id}", event.at, f"Branch {event.id}: {event.reason}")
                return self._lead(other, note) if event.reason == ANOTHER_CONVERSATION else self._add(other, note)
            case ev.Branched():
                self._branch(event)
            case ev.Switched():
                self.branch = self.branches[event.id]
            case ev.Located():
                self.located = event
            case ev.Titled():
                self._title = event.title
            case ev.SessionStarted():
                self.id, self.started = event.id, event.at
        return None

    def _add(self, branch: Branch, entry: Entry) -> Entry:
        branch.entries.append(entry)
        self._tree, self._is_nested = None, self._is_nested or entry.parent is not None
        return entry

    def _lead(self, branch: Branch, entry: Prompt | Note) -> Entry:
        branch.leading.append(entry)
        return self._add(branch, entry)

    def _introduce(self, branch: Branch, step: Step) -> None:
        """Put what led up to a request under its parent, and say which agent now has the conversation."""
        transferred = _transferred_to(branch.latest, step)
        agent = step.agent or transferred or branch.agent
        is_handoff = agent != branch.agent and (branch.agent or transferred)
        handoff = f"{branch.agent or 'the first agent'} → {agent}" if is_handoff else ""
        for entry in branch.leading:
            entry.parent = step.parent
            if isinstance(entry, Note) and entry.id.startswith("config-") and handoff:
                entry.text, entry.detail, handoff = handoff, entry.text, ""
            elif isinstance(entry, Note) and entry.id.startswith("branch-") and step.parent:
                entry.text = step.agent or f"Conversation {branch.id}"
        if handoff:
            self._add(branch, Note(f"handoff-{step.id}", step.at, handoff, parent=step.parent))
        elif branch.latest is None and branch.reason != ANOTHER_CONVERSATION and step.parent and step.agent:
            heading = Note(f"agent-{step.id}", step.at, step.agent, parent=step.parent)
            branch.entries.insert(len(branch.entries) - len(branch.leading), heading)
        branch.latest, branch.leading, branch.agent = step, [], agent

    def forget_finished(self) -> None:
        """Keep only what is under way, and each branch's latest step with its calls, if it made any."""
        self.events, self._tree, self._shown = [], None, None
        for branch in self.branches.values():
            last = [each for each in branch.entries if isinstance(each, Step)][-1:]
            branch.entries[:] = [step for step in last if step.reply is None or step.reply.tool_calls]
            branch.latest = branch.latest if branch.entries else None
        latest = {each.id for branch in self.branches.values() for each in branch.entries}
        self.steps = {name: step for name, step in self.steps.items() if name in latest or not step.reply}
        self.calls = {
            name: each for name, each in self.calls.items() if not each.finished or each.proposed.step in latest
        }
        for tool, call in self.latest_runs.items():  # only their effects are shown, and a result may be large
            bare = ev.CallFinished(id=call.id, status=call.status, effects=tuple(call.effects))
            self.latest_runs[tool] = Call(call.proposed.replace(arguments=None), call.turn, call.spec, finished=bare)

    def discard(self) -> None:
        """Empty it piece by piece. Freeing a large one at once would hold up every other thread."""
        self._tree = self._shown = None
        lists: list[list[Any]] = [self.events, *(branch.entries for branch in self.branches.values())]
        for items in lists:
            while items:
                items.pop()
        for table in self.calls, self.steps:
            while table:
                table.popitem()

    def _branch(self, event: ev.Branched) -> None:
        parent = self.branches[event.parent]
        end = next((n for n, entry in enumerate(parent.entries) if entry.id == event.before), None)
        entries = parent.entries[:end]
        entries += [self.calls[rerun] for rerun in event.answers.values() if self.calls[rerun] not in entries]
        kept = {entry.id for entry in entries}
        answers = {call: rerun for call, rerun in (parent.answers | event.answers).items() if call in kept}
        turn = sum(isinstance(entry, Prompt) for entry in entries)
        self.branch = self.branches[event.id] = Branch(event.id, event.reason, entries, answers, parent.config, turn)
        self._add(self.branch, Note(f"branch-{event.id}", event.at, f"Branch {event.id}: {event.reason}"))


def _transferred_to(earlier: Step | None, step: Step) -> str:
    """Where a program's framework does not name its agents, the name of the handoff's tool does."""
    if not (step.recorded and earlier and earlier.reply and earlier.config.system != step.config.system):
        return ""
    return next((found[1] for each in earlier.reply.tool_calls if (found := _TRANSFER.fullmatch(each.name))), "")


def _differences(before: ev.ModelConfig, after: ev.ModelConfig) -> str:
    def shown(value: object) -> str:
        return "default" if value is None else one_line(value or "none" if isinstance(value, str) else value, 60)

    def change(old: object, new: object) -> str:
        first, second = (shown(list(each) if isinstance(each, tuple) else each) for each in (old, new))
        return "changed" if first == second else f"{first} → {second}"

    changed = [
        f"{name.replace('_', ' ')}: {change(old, new)}"
        for name, old in before.as_dict().items()
        if old != (new := getattr(after, name)) and name != "from_agent"
    ]
    return "; ".join(changed)
