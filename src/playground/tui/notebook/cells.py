"""How each kind of entry is drawn in the notebook."""

from __future__ import annotations

import itertools
import re
import time
from dataclasses import dataclass, field, replace

from rich.segment import Segment
from rich.text import Text
from textual.strip import Strip

from playground.analysis.differences import against_earlier, definition_change, outcome
from playground.sessions.entries import Call, Entry, Live, Note, Prompt, Step
from playground.sessions.timeline import Timeline, Totals
from playground.text import call_line, count, duration, json_start, one_line
from playground.toolbox.catalog import Catalog
from playground.tui.notebook import call_body, reply_notices
from playground.tui.theme import BOLD, ITALIC, STATUS_SIGNS, Palette
from playground.tui.widgets.styled_text import diff_text, plain, row, wrapped

_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_SPINNER = "◐◓◑◒"
_PROMPT_SHOWN = 20_000
_LONG_PROMPT, _LONG_PROMPT_LINES, _FOLDED_LINES = 600, 8, 3
_DEEPEST = 6
_LIVE_LINES = 4
_OUTPUT_LINES = 8
_DIFF_LINES = 6
PHASES = {
    "validating": "validating",
    "asking": "needs approval",
    "queued": "waiting to start",
    "unseen": "approved, no result yet",
    "paused": "paused",
    "saving": "saving",
}


def is_stale(call: Call, catalog: Catalog) -> bool:
    """Whether the call ran on code that has changed since."""
    if call.foreign or not (call.started and call.validated and catalog.python):
        return False
    return call.tool not in catalog.tools or catalog.tools[call.tool].code != call.validated.code


def is_long(prompt: Prompt) -> bool:
    return len(prompt.text) > _LONG_PROMPT or prompt.text.count("\n") >= _LONG_PROMPT_LINES


def is_open(entry: Call | Prompt, opened: dict[str, bool]) -> bool:
    """A rerun starts with its difference alone, unless that is a picture."""
    if entry.id in opened:
        return opened[entry.id]
    if isinstance(entry, Prompt):
        return not is_long(entry)
    return call_body.is_short(entry) and (entry.proposed.rerun_of is None or bool(entry.attachments))


def estimated_height(entry: Entry) -> int:
    """Stands in for the height of a cell until it scrolls into sight."""
    if isinstance(entry, Prompt) and is_long(entry):
        return 2 + _FOLDED_LINES
    return 2 + len(entry.text) // 60 if isinstance(entry, Step | Prompt) else 2


def _spinner() -> str:
    return _SPINNER[int(time.monotonic() * 6) % len(_SPINNER)]


@dataclass
class Cells:
    timeline: Timeline
    entries: list[Entry]
    """Those on the screen. For a frame after a change of branch, they are not the timeline's."""
    catalog: Catalog
    width: int
    colours: Palette
    opened: dict[str, bool] = field(default_factory=dict)

    def draw(self, index: int) -> list[Strip]:
        """In a call tree, a cell is drawn as a part of its own conversation, behind a rule for each level."""
        entry, tree = self.entries[index], self.timeline.nesting
        if tree is None or entry not in tree.branch_of:
            return self._draw(index)
        depth, said = min(tree.depth(entry), _DEEPEST, self.width // 12), tree.branch_of[entry].entries
        strips = replace(self, entries=said, width=self.width - 2 * depth)._draw(said.index(entry))
        return [Strip([Segment("┆ " * depth, self.colours.faint), *strip]) for strip in strips] if depth else strips

    def _draw(self, index: int) -> list[Strip]:
        match entry := self.entries[index]:
            case Prompt():
                return [Strip([])] * (index > 0 and entry.parent is None) + self._prompt(entry)
            case Step():
                after_call = isinstance(self.entries[index - 1], Call) and bool(entry.text or entry.reasoning)
                return [Strip([])] * after_call + self._step(entry, index)
            case Call():
                return self._call(entry)
            case Note():
                return self._note(entry)

    def _row(self, left: Text, right: Text | None = None) -> Strip:
        return row(left, right, self.width, self.colours)

    def _under(self, text: Text) -> list[Strip]:
        return wrapped(text, self.width, self.colours, indent=2)

    def _signed(self, sign: Text, text: Text) -> list[Strip]:
        first, *rest = self._under(text)
        return [Strip.join([self._row(sign), first.crop(1)]), *rest]

    def _prompt(self, prompt: Prompt) -> list[Strip]:
        sign = Text("❯", self.colours.primary + BOLD)
        if not is_open(prompt, self.opened):
            lines = self._signed(sign, plain(one_line(prompt.text, _LONG_PROMPT), BOLD))[:_FOLDED_LINES]
            size = f"  ▸ {len(prompt.text):,} characters · space opens it"
            return [*lines, self._row(Text(size, self.colours.muted))]
        start = prompt.text[:_PROMPT_SHOWN]
        text = plain(start, BOLD)
        if (more := len(prompt.text.rstrip()) - len(start)) > 0:
            text.append(f" … {more:,} more characters", self.colours.muted)
        return self._signed(sign, text)

    def _of_program(self, note: Note) -> list[Strip]:
        colours = self.colours
        if note.kind == "launch":
            return self._signed(Text("$", colours.secondary + BOLD), plain(note.text[:1000], colours.secondary))
        if note.kind in ("inbound", "response"):
            arrow = Text("→" if note.kind == "inbound" else "←", colours.secondary + BOLD)
            return self._signed(arrow, plain(one_line(note.text, self.width * 2), colours.secondary))
        sign = Text("│" if note.kind == "output" else "›", colours.faint if note.kind == "output" else colours.primary)
        lines = _COLOUR_CODE.sub("", note.text).replace("\r\n", "\n").split("\n")
        shown = "\n".join(line.rpartition("\r")[2] for line in lines[-_OUTPUT_LINES:])
        strips = self._under(plain(shown, colours.muted))
        if len(lines) > _OUTPUT_LINES or len(strips) > _OUTPUT_LINES:
            more = Text(f"… the end of {count(len(lines), 'line')}: v opens them", colours.warning)
            strips = self._under(more) + strips[-_OUTPUT_LINES:]
        return [Strip.join([self._row(sign), each.crop(1)]) for each in strips]

    def _note(self, note: Note) -> list[Strip]:
        if note.kind not in ("note", "hosted"):
            return self._of_program(note)
        colours = self.colours
        sign, style = {"error": ("✗", colours.error), "warning": ("!", colours.warning)}.get(
            note.severity, ("•", colours.muted)
        )
        text = plain(note.text[:1000], style)
        if note.detail and note.severity == "information" and not note.id.startswith("config-"):
            text.append(" · definition changed", colours.accent)
        return self._signed(Text(sign, style), text)

    def _step(self, step: Step, index: int) -> list[Strip]:
        colours, reply = self.colours, step.reply
        strips: list[Strip] = []
        if thought := step.reasoning.strip():
            lines = self._under(plain(thought[-self.width * _LIVE_LINES :], colours.muted + ITALIC))
            thinking = step.live and not step.text
            summary = plain(f"  thought: {one_line(thought, self.width)}", colours.muted + ITALIC)
            strips += lines[-_LIVE_LINES:] if thinking else [self._row(summary)]
        if step.text:
            from playground.tui.notebook.prose import prose

            strips += prose(step.text, self.width, colours, growing=step.live)
        if step.live:
            status = plain(f"{_spinner()} {one_line(step.live_status)}", colours.accent)
            return [*strips, self._row(status, Text(f"{time.time() - step.at:.1f} s", colours.muted))]
        if reply is None:
            return [*strips, self._row(Text("? No reply was recorded.", colours.muted))]
        if reply.error:
            strips += self._signed(Text("✗", colours.error), plain(reply.error.message, colours.error))
            advice = self._under(Text("Your prompt is kept. ^r retries.", colours.muted))
            return strips if step.recorded else strips + advice
        for notice in reply_notices.notices(step, self.entries, index, colours):
            strips += self._signed(Text("!", colours.warning), notice)
        return strips + [self._row(Text(), fact) for fact in self._step_facts(step, index)]

    def _step_facts(self, step: Step, index: int) -> list[Text]:
        assert step.reply
        reply, colours = step.reply, self.colours
        lines = [Text("stopped by you", colours.warning)] if reply.finish_reason == "stopped" else []
        if reply.recorded and reply.recorded.replayed:
            return [*lines, Text("from the record, at no cost", colours.muted)]
        if reply.tool_calls:
            startup = f"start-up {duration(reply.startup_ms)} · " if reply.startup_ms >= 1000 else ""
            if step.duration_ms is None:
                return lines
            asked = step.duration_ms - (reply.startup_ms if startup else 0)
            return [*lines, Text(f"{startup}asked in {duration(asked)}", colours.muted)]
        entries = self.entries
        turn = itertools.takewhile(
            lambda entry: not isinstance(entry, Prompt), map(entries.__getitem__, range(index, -1, -1))
        )
        totals = Totals.of(turn)
        if totals.priced or totals.unpriced:
            facts = str(totals)
            first = f" · first token {duration(reply.first_token_ms)}" if reply.first_token_ms else ""
            lines.append(Text(facts + (first if len(facts + first) < self.width else ""), colours.muted))
        return lines + reply_notices.context_fact(step, colours)

    def _call(self, call: Call) -> list[Strip]:
        colours = self.colours
        title = plain(call_line(call.tool, call.arguments, self.width), colours.muted)
        title.stylize(colours.text + BOLD, 0, len(title.plain.partition("(")[0]))
        if client := call.proposed.client:
            title = plain(f"{one_line(client, 24)} › ", colours.secondary) + title
        if call.live:
            return self._live_call(call.live, title)
        style = colours.warning if call.reported_error else colours.status(call.status)
        sign = "!" if call.reported_error else STATUS_SIGNS[call.status]
        timing = Text("" if call.status == "ok" else call.status, style)
        if call.started and call.timing:
            timing.append(f"{' ' if timing else ''}{call.timing}", colours.muted)
        strips = [self._row(Text.assemble((f"{sign} ", style + BOLD), title), timing)]
        earlier = self.timeline.calls.get(call.proposed.rerun_of or "")
        marks = [mark for mark in call.marks if mark != "rerun"]
        marks += ["older code"] * is_stale(call, self.catalog)
        if not call.resumed and self.timeline.branch.answers.get(call.id, call.id) != call.id:
            marks.append("answered by a rerun")
        if call.origin == "import" and definition_change(call.spec, self.catalog.tools.get(call.tool)):
            marks.append("today's definition differs")
        marks += call.notes
        shows_all = is_open(call, self.opened)
        if earlier and earlier.finished and call.finished:
            strips += self._difference(earlier, call)[: 1 if shows_all else None]
        elif not shows_all and not call.lacks_result:
            strips.append(self._summary(call))
        if shows_all:
            lines = call_body.body(call, self.width - 2, colours, self.width - 3 - timing.cell_len)
            strips += [Strip([Segment("  "), *line]) for line in lines]
        return strips + (self._under(plain(" · ".join(marks), colours.warning + ITALIC)) if marks else [])

    def _summary(self, call: Call) -> Strip:
        if gist := call_body.gist(call):
            return self._row(plain(f"  ▸ {gist}", self.colours.muted))
        said = (
            call.sent
            if not call.finished
            else outcome(call)
            if call.status in ("ok", "error")
            else call.error and call.error.message
        )
        style = self.colours.muted if call.status == "ok" else self.colours.status(call.status)
        lines = said.count("\n") + 1 if isinstance(said, str) and len(said) <= 1_000_000 else 1
        size = Text(count(lines, "line"), self.colours.muted) if lines > 2 else None
        return self._row(plain(f"  {one_line(said, self.width) or json_start(said, self.width)[0]}", style), size)

    def _difference(self, earlier: Call, call: Call) -> list[Strip]:
        lines = [line for line in against_earlier(earlier, call) if not line.startswith(" ") or len(line) > 60]
        was = f"was {earlier.status}" + (f" in {earlier.timing}" if earlier.duration_ms else "")
        heading = self._row(Text(f"  rerun · {'differs' if lines else 'same result'} · {was}", self.colours.accent))
        if not lines:
            return [heading, self._summary(call)]
        shown = [
            self._row(Text("  ") + diff_text([line[: self.width].expandtabs(4)], self.colours))
            for line in lines[:_DIFF_LINES]
        ]
        more = [self._row(Text(f"  … {len(lines) - _DIFF_LINES} more", self.colours.muted))] * (
            len(lines) > _DIFF_LINES
        )
        return [heading, *shown, *more]

    def _live_call(self, live: Live, title: Text) -> list[Strip]:
        colours = self.colours
        waiting = live.phase in ("asking", "paused")
        style = colours.warning if waiting else colours.accent
        sign = {"asking": "?", "paused": "▶", "unseen": "…"}.get(live.phase) or _spinner()
        state = Text(PHASES.get(live.phase, f"{live.seconds:.1f} s"), style)
        strips = [self._row(Text.assemble((f"{sign} ", style + BOLD), title), state)]
        if live.progress or live.fraction is not None:
            bar = Text("  ")
            if live.fraction is not None and 0 <= live.fraction <= 1:
                done = round(live.fraction * 12)
                bar += Text.assemble(("━" * done, style), ("━" * (12 - done), colours.faint), f" {live.fraction:.0%} ")
            strips.append(self._row(bar + plain(one_line(live.progress))))
        lines = live.output.rstrip("\n").split("\n")[-_LIVE_LINES:] if live.output else []
        return strips + [
            self._row(plain(f"  │ {line.rpartition(chr(13))[2][: self.width].expandtabs(4)}", colours.muted))
            for line in lines
        ]
