"""What the formats that people read say of a call."""

from __future__ import annotations

from typing import Any

from playground.analysis.waterfall import rows, span_bars
from playground.sessions.entries import Call
from playground.text import count, one_line, place, short_path, text_start

_DEEPEST_INDENT = 20


def cut(value: Any, size: int, indent: int | None = 2) -> str:
    """A string as it is and anything else as JSON, saying so if it was cut short."""
    text, more = text_start(value, size, indent)
    return f"{text}\n[Cut after {size:,} characters. The JSON export has the rest.]" if more else text


def sections(call: Call, size: int) -> dict[str, str]:
    """Each title with its text, without those that are empty."""
    done, error = call.finished, call.error
    result = cut(call.result, size) or '""' if call.status == "ok" else ""
    says_more = call.status != "ok" or call.sent != cut(call.result, len(call.sent), None)
    texts = {
        "Arguments proposed": call.proposed.arguments if call.edited else "",
        "Arguments": "" if call.arguments is None else call.arguments,
        "Text beside the result": call.result_text,
        "Notes": "\n".join(call.notes),
        "Paused" if call.status == "paused" else "Error": error.line if error else "",
        "Traceback": error.traceback if error else "",
        "Printed": done.stdout if done else "",
        "Printed to standard error": done.stderr if done else "",
        "Logged": done.logs if done else "",
        "Sent to the model": call.sent if call.in_conversation and says_more else "",
    }
    shown = [(title, cut(value, size)) for title, value in texts.items()]
    shown.insert(2, (f"Result (mock {call.stand_in})" if call.stand_in else "Result", result))
    return {title: text for title, text in shown if text}


def variables_outline(call: Call) -> str:
    """The project's frames with their variables, for the terminal. No export has them."""
    lines = []
    for frame, variables in call.frames:
        if frame.user and variables["locals"]:
            lines.append(f"{place(short_path(frame.file), frame.line)} in {frame.function}")
            lines += [f"  {name} = {one_line(text, 300)}" for name, text in variables["locals"].items()]
    return "\n".join(lines)


def span_outline(call: Call) -> str:
    lines = [
        f"{'  ' * min(depth, _DEEPEST_INDENT)}{one_line(bar.label, 200)}  {bar.figure}"
        + (f"  {one_line(bar.span.error)}" if bar.span and bar.span.error else "")
        for depth, bar in rows(span_bars(call))
    ]
    if call.finished and call.finished.spans_dropped:
        lines.append(f"[{count(call.finished.spans_dropped, 'more span')} not kept]")
    return "\n".join(lines)
