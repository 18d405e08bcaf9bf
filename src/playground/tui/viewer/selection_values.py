"""The values behind a selection, each under the name that the viewer gives it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from playground.analysis.effect_rows import effect_rows
from playground.ipc.definition import Problem, ToolSpec
from playground.sessions import events as ev
from playground.sessions.entries import Call, Note, Prompt, Step
from playground.sessions.timeline import Timeline

Parts = dict[str, Any]


def _present(parts: Parts) -> Parts:
    return {name: value for name, value in parts.items() if value is not None and value != ""}


def parts_of(selected: object, timeline: Timeline) -> Parts:
    """The first is the one most likely wanted."""
    match selected:
        case Call():
            return _call_parts(selected, timeline)
        case Step():
            reply = selected.reply
            calls = [{"name": each.name, "arguments": each.arguments} for each in reply.tool_calls] if reply else []
            failure = reply and reply.error and reply.error.message
            parts = {"Error": failure, "Text": selected.text, "Reasoning": selected.reasoning, "Calls": calls or None}
            return _present(parts) or {"Text": ""}
        case Prompt():
            return {"Prompt": selected.text}
        case Note():
            return _present({"Details": selected.detail}) | {"Note": selected.text}
        case ToolSpec():
            return {"Definition": selected.as_openai()}
        case Problem():
            return _present({"Traceback": selected.traceback}) | {"Problem": selected.message}
    return {}


def _call_parts(call: Call, timeline: Timeline) -> Parts:
    done, error = call.finished, call.error
    files = {f"Attachment {number}": each for number, each in enumerate(call.attachments, 1)}
    return (
        files
        | ({"Result": call.result} if call.status == "ok" else {})
        | _present(
            {
                "Text beside it": call.result_text,
                "Error": error and (error.traceback or f"{error.type}: {error.message}"),
                "Variables": _variables(call) or None,
                "Arguments": timeline.written_arguments(call) if call.arguments is None else call.arguments,
                "Proposed": call.proposed.arguments if call.edited else None,
                "Printed": done.stdout if done else call.live and call.live.output,
                "Stderr": done and done.stderr,
                "Logged": done and done.logs,
                "Sent": done and done.sent,
                "Effects": "\n".join(map(str, effect_rows(call))),
                "Spans": done and ([span.as_dict() for span in done.spans] or None),
            }
        )
    )


def _variables(call: Call) -> Parts:
    """The project's frames come first, and in each group the innermost."""
    frames = sorted(enumerate(reversed(call.frames), 1), key=lambda each: not each[1][0].user)
    return {
        f"{number}. {frame.function} ({Path(frame.file).name}:{frame.line})": variables["locals"]
        for number, (frame, variables) in frames
        if variables["locals"]
    }


def span_parts(span: ev.Span) -> Parts:
    return _present({"Error": span.error, "Input": span.input, "Output": span.output}) or {"Span": span.as_dict()}
