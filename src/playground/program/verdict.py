"""How a replay of a program went, in words."""

from __future__ import annotations

import difflib

from playground.ipc import posix
from playground.program.outcomes import ALSO_PARTIAL
from playground.program.program import Program
from playground.replay.comparison import Difference
from playground.replay.replayer import difference_lines
from playground.replay.unseen import shows
from playground.sessions import events as ev
from playground.text import call_line, count, one_line

_SHOWN = 3
_MOST_WORDS = 5_000
_IN_ONE_PIECE = (
    "An output function ran on parts of a streamed reply, which a replay gives in one piece. "
    "If that is the cause, have it return early when ctx.partial_output is set."
)


def verdict(program: Program) -> list[str]:
    """The first difference, once the program has exited. Empty if there was none."""
    lines, tape = _first_difference(program), program.state.tape
    assert tape
    return [*lines, _IN_ONE_PIECE] if lines and any(map(_shows_partial_run, tape.events)) else lines


def _shows_partial_run(event: ev.Event) -> bool:
    return event.partial if event.type == "proposed" else event.type == "finished" and ALSO_PARTIAL in event.notes


def _first_difference(program: Program) -> list[str]:
    state, tape = program.state, program.state.tape
    assert tape
    if first := state.failure or next(iter(state.changes), None):
        return described(*first)
    if tape.left:
        made = f"{tape.length - tape.left} of {count(tape.length, 'recorded request')}"
        return [f"The program ended after {made}.", *breakdown(program)]
    if unsent := next((each for each in tape.side_requests if each.method != "GET"), None):
        return [f"The program did not send {unsent.method} {unsent.url}, as it did in the recording."]
    output = program.console.output if tape.unseen else ""
    for difference, call in tape.unseen:
        if shows(f"{output}\n{call.finished.sent if call.finished else ''}", difference.new, difference.old):
            return described(f"The outcome of {call_line(call.tool, call.arguments, 100)} differs.", [difference])
    if tape.status and program.is_wanted and not program.exited.result():
        return [f"The program exited with status 0, and in the recording with {tape.status}."]
    return breakdown(program)


def breakdown(program: Program) -> list[str]:
    """Why the run is no whole run, whatever it is compared with."""
    status, tape = program.exited.result(), program.state.tape
    if program.has_faulted:
        return ["The playground had a fault of its own."]
    if not program.is_hooked:
        return ["Nothing of the program was seen."]
    if not status or not program.is_wanted or program.has_run_out_of_input:
        return []
    if program.crash:
        return [f"The program crashed with {program.crash}."]
    before = f", and in the recording exited with {tape.status}" if tape else ""
    return [] if tape and status == tape.status else [f"The program {posix.describe_exit(status)}{before}."]


def described(problem: str, found: list[Difference]) -> list[str]:
    lines = [line for each in found[:_SHOWN] for line in (*difference_lines(each), *_changed_words(each))]
    return [problem, *lines, *[f"and {count(len(found) - _SHOWN, 'more difference')}"] * (len(found) > _SHOWN)]


def _changed_words(difference: Difference) -> list[str]:
    """A prompt's lines are long, so the words that changed are named too."""
    if not (isinstance(difference.old, str) and isinstance(difference.new, str)):
        return []
    old, new = difference.old.split(), difference.new.split()
    if not 3 < max(len(old), len(new)) < _MOST_WORDS:
        return []
    changes = []
    for kind, *ends in difflib.SequenceMatcher(None, old, new).get_opcodes():
        gone, added = one_line(" ".join(old[ends[0] : ends[1]]), 60), one_line(" ".join(new[ends[2] : ends[3]]), 60)
        words = {"insert": f'added "{added}"', "delete": f'removed "{gone}"', "replace": f'"{gone}" became "{added}"'}
        changes += [words[kind]] if kind in words else []
    return [f"  words: {'; '.join(changes[:_SHOWN])}{'; …' * (len(changes) > _SHOWN)}"] if changes else []


def sameness(program: Program) -> str:
    """What a replay with no difference allowed for."""
    tape = program.state.tape
    assert tape
    said, pairs = f"the same as the recording, in {count(tape.length, 'request')}.", tape.values.pairs
    if made := [count(len(each), name) for each, name in [(pairs.ids, "UUID"), (pairs.times, "time")] if each]:
        said += f" {count(len(pairs.ids) + len(pairs.times), 'generated value')} differed: {' and '.join(made)}."
    if paths := dict.fromkeys(f"{call.tool}:{difference.path}" for difference, call in tape.unseen):
        said += f" Not compared, as neither the model nor the output got it: {one_line(', '.join(paths), 200)}."
    return said + " The program ended with its input." * program.has_run_out_of_input


def paid_for(program: Program) -> str:
    """Which requests went to the model."""
    timeline = program.state.runner.session.timeline
    replies = [step.reply.recorded if step.reply else None for step in timeline.steps.values()]
    live = [number for number, each in enumerate(replies, 1) if not (each and each.replayed)]
    others = sum(isinstance(each, ev.SideRequest) and not each.replayed for each in timeline.events)
    also = f" {count(others, 'other request')} went to the provider." if others else ""
    if not live:
        return f"No request went to the model.{also}"
    is_range = len(live) == live[-1] - live[0] + 1
    numbers = f"{live[0]} to {live[-1]}" if is_range and live[1:] else ", ".join(map(str, live))
    named = f"Request{'s' * bool(live[1:])} {numbers} of {len(replies)}"
    return f"{named} went to the model and {'were' if live[1:] else 'was'} paid for: {timeline.totals}.{also}"
