"""Everything about one call, on one page."""

from __future__ import annotations

import itertools
import re

from rich.table import Table
from rich.text import Text

from playground.analysis.differences import against_earlier, definition_change, unified
from playground.analysis.effect_rows import effect_rows
from playground.ipc.outcome import FrameVariables
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.sessions.timeline import Timeline
from playground.text import count, duration, one_line, place, short_path
from playground.toolbox.catalog import Catalog
from playground.tui.inspector.attachment_details import attachments_section
from playground.tui.notebook.cells import PHASES, is_stale
from playground.tui.theme import BOLD, STATUS_SIGNS
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import code_text, diff_text, plain, row

_VERBS = {"run": "approved", "deny": "denied", "answer": "answered"}
_FRAMES = 12
_VARIABLES = 12
_EFFECTS = 20
_MANY = 10


def call_page(page: Page, call: Call, timeline: Timeline, catalog: Catalog) -> None:
    _title(page, call, timeline, catalog)
    _arguments(page, call, timeline)
    if call.live:
        page.section("Printed so far", call.live.output)
    if not (done := call.finished):
        if not call.live:
            page.section("Outcome", call.sent)
        return
    if (earlier := timeline.calls.get(call.proposed.rerun_of or "")) and earlier.finished:
        _difference(page, earlier, call)
    if done.error:
        _failure(page, call, done.error)
    _effects(page, call)
    if not (done.error or call.lacks_result):
        page.heading("Result")
        page.value(done.result)
    page.section("Text beside the result", done.result_text)
    page.section("Notes", "\n".join(done.notes))
    original = timeline.original(call)
    if original.origin == "import" and (lines := definition_change(original.spec, catalog.tools.get(call.tool))):
        page.heading("Today's definition against the recorded one")
        _changes(page, lines)
    attachments_section(page, call, timeline)
    page.section("Printed", done.stdout)
    page.section("Printed to stderr", done.stderr)
    page.section("Logged", done.logs)
    _durations(page, call, done)
    if timeline.original(call).in_conversation:
        used = call.in_conversation or call.id in timeline.branch.answers.values()
        page.section("Sent to the model" if used else "Sent to the model if you branch", done.sent)
    elif call.proposed.client:
        page.section(f"Sent to {call.proposed.client}", done.sent)


def exchanged_section(page: Page, call: Call) -> None:
    for each in call.finished.exchanged if call.finished else ():
        page.heading("JSON-RPC → to the server" if each.get("direction") == "sent" else "JSON-RPC ← from the server")
        page.value(each.get("message"))


def _title(page: Page, call: Call, timeline: Timeline, catalog: Catalog) -> None:
    colours = page.colours
    state = (
        Text(PHASES.get(call.live.phase, call.live.phase), colours.accent)
        if call.live
        else Text(f"{STATUS_SIGNS[call.status]} {call.status}", colours.status(call.status))
    )
    timing = call.timing if call.started else ""
    page.add(Text.assemble(plain(one_line(call.tool), BOLD), "  ", state, "  ", (timing, colours.muted)))
    if decided := call.decided:
        waited = f" after {duration(decided.waited_ms)}" if decided.waited_ms > 20 else ""
        by_hand = decided.by == "you" and timeline.needs_no_approval(call)
        page.say("called by hand" if by_hand else f"{_VERBS[decided.verdict]} by {call.decider}{waited}", colours.muted)
    if marks := call.marks + ["ran on older code"] * is_stale(call, catalog):
        page.say(" · ".join(marks), colours.warning)


def _arguments(page: Page, call: Call, timeline: Timeline) -> None:
    page.heading("Arguments")
    if call.arguments is None:
        page.value(timeline.written_arguments(call) or "(not kept)")
        return
    page.arguments(call.validated.values if call.validated else call.arguments)
    if call.edited or (call.validated and repr(call.validated.values)[:4000] != repr(call.proposed.arguments)[:4000]):
        page.say(f"proposed as {one_line(call.proposed.arguments, 400)}", page.colours.muted)


def _difference(page: Page, earlier: Call, call: Call) -> None:
    page.heading("Against the earlier run")
    before, after = earlier.duration_ms, call.duration_ms
    change = after - before if before and after else 0
    timing = " → ".join("did not run" if each == 0 else duration(each) for each in (before, after))
    if round(change, 2):
        timing += f" ({'-+'[change > 0]}{duration(abs(change))})"
    page.facts({"status": f"{earlier.status} → {call.status}", "duration": timing})
    _changes(page, unified(earlier.arguments, call.arguments))
    _changes(page, lines := against_earlier(earlier, call))
    if not lines:
        page.say("The result is the same.", page.colours.muted)


def _changes(page: Page, lines: list[str]) -> None:
    if lines:
        more = [f" … {len(lines) - 60} more lines"] * (len(lines) > 60)
        page.add(diff_text([line[:300] for line in lines[:60]] + more, page.colours))


def _failure(page: Page, call: Call, error: ev.Failure) -> None:
    colours = page.colours
    page.heading("Error")
    page.say(error.line, colours.error)
    if not error.frames:
        page.section("Traceback", error.traceback)
        return
    page.heading("Traceback, innermost first")
    room = _FRAMES
    for is_users, group in itertools.groupby(reversed(call.frames), lambda each: each[0].user):
        frames = list(group)
        if is_users:
            for frame, variables in frames[:room]:
                _frame(page, frame, variables)
            room = max(room - len(frames), 0)
        elif room:
            first = frames[0][0]
            where = f"{'/'.join(first.file.split('/')[-2:])}:{first.line} in {first.function}"
            page.say(f"▸ {count(len(frames), 'frame')} in libraries, to {where}", colours.muted)
    if call.variables:
        page.say("v opens the variables of every frame", colours.muted)
    elif call.status == "error" and call.origin != "import":
        page.say("Variables are never saved. Rerun the call to see them.", colours.muted)
    if not room or error.traceback.count("Traceback (most recent call last)") > 1:
        page.section("As Python prints it", error.traceback)


def _frame(page: Page, frame: ev.Frame, variables: FrameVariables) -> None:
    colours, source = page.colours, variables["source"]
    where = plain(place(short_path(frame.file), frame.line), colours.primary)
    page.add(Text.assemble(where, plain(f" in {frame.function}", colours.muted)))
    if source:
        page.code(source, frame.line - len(source) + 1, frame.line)
    on_the_line = set(re.findall(r"\w+", frame.code))
    names = sorted(variables["locals"], key=lambda name: name not in on_the_line)
    for name in names[:_VARIABLES]:
        value = code_text(one_line(variables["locals"][name], page.width), "python", colours)
        line = Text.assemble("  ", plain(name, colours.accent), (" = ", colours.muted), value)
        page.strips.append(row(line, None, page.width, colours))
    if len(names) > _VARIABLES:
        page.say(f"… and {len(names) - _VARIABLES} more", colours.muted, 2)


def _effects(page: Page, call: Call) -> None:
    if not (rows := effect_rows(call)):
        return
    page.heading("Effects" if len(rows) <= _EFFECTS else f"The longest {_EFFECTS} of {len(rows)} effects")
    longest = sorted(rows, key=lambda each: -each.ms)[:_EFFECTS]
    table = Table.grid(padding=(0, 2, 0, 0))
    table.add_column(justify="right", no_wrap=True)
    table.add_column(overflow="fold")
    for each in (each for each in rows if each in longest):
        outcome = plain(f"  {each.outcome}", page.colours.error if each.failed else page.colours.muted)
        label = plain(one_line(each.label, 200), page.colours.warning if each.count >= _MANY else "")
        time_taken = Text("" if each.kind == "file" else duration(each.ms), page.colours.muted)
        table.add_row(time_taken, Text.assemble(label, outcome))
    page.add(table)


def _durations(page: Page, call: Call, done: ev.CallFinished) -> None:
    times = {
        "validation": call.validated.duration_ms if call.validated else 0,
        "approval": call.decided.waited_ms if call.decided else 0,
        "waiting to start": done.queued_ms,
        "in the debugger": done.paused_ms,
        "the tool": done.duration_ms,
    }
    if shown := {name: duration(time) for name, time in times.items() if time}:
        page.heading("Durations")
        page.facts(shown)
