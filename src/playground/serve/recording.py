"""Taking a client's call down the one road, in `serve` or in the app."""

from __future__ import annotations

from typing import Any

from playground.engine.arguments import check_limits
from playground.engine.call_run import CallRun
from playground.engine.runner import CallRunner
from playground.ipc.outcome import AttachmentData
from playground.ipc.serve_messages import ClientReply
from playground.sessions import attachments
from playground.sessions import events as ev
from playground.sessions.entries import Call
from playground.text import RoundedNumber, as_text
from playground.toolbox.source import Refused, ToolSource


def propose(
    runner: CallRunner, source: ToolSource, id: str, client: str, tool: str, arguments: dict[str, Any]
) -> CallRun:
    refusal = None
    try:
        check_limits(arguments, runner.settings)
        arguments = _with_doubts(arguments)
    except Refused as error:
        refusal = error
    proposed = ev.CallProposed(id=id, tool=tool, arguments=None if refusal else arguments, origin="mcp", client=client)
    return runner.propose(proposed, refusal, source=source)


def _with_doubts(value: Any) -> Any:
    """The SDK has parsed the numbers already, so one that fills a float may have had more digits."""
    if isinstance(value, dict):
        return {name: _with_doubts(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_with_doubts(each) for each in value]
    is_full = isinstance(value, float) and float(f"{value:.15g}") != value
    return RoundedNumber(value) if is_full else value


async def complete(run: CallRun) -> None:
    if not run.call.finished:
        await run.perform()


def failure(text: str) -> ClientReply:
    return ClientReply(text=text, is_error=True, attachments=[], blocks=[], files={}, is_unknown_tool=False)


def reply_to(call: Call) -> ClientReply:
    attached = [
        AttachmentData(name=each.name, media_type=each.media_type, bytes=each.bytes, data=attachments.encoded(each))
        for each in call.attachments
    ]
    # An edit's notice, a cut or a framework's own wording is only in the text.
    is_whole = call.status == "ok" and isinstance(call.result, list) and call.sent == as_text(call.result)
    blocks = call.result if is_whole and call.spec and "mcp" in call.spec.kind.lower() else []
    return ClientReply(
        text=call.sent,
        is_error=call.status != "ok",
        attachments=attached,
        blocks=blocks,
        files={each.name: each.file for each in call.attachments},
        is_unknown_tool=call.status == "invalid" and call.error is not None and call.error.type == "UnknownTool",
    )
