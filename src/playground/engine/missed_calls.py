"""What the user can do about a reply that called nothing. Neither happens unasked."""

from __future__ import annotations

from typing import TYPE_CHECKING

from playground.engine import branches
from playground.engine.arguments import check_limits
from playground.engine.call_run import CallRun
from playground.engine.engine import Engine, TurnEnd
from playground.errors import UsageError
from playground.sessions import events as ev
from playground.sessions import history
from playground.sessions.entries import Call, Entry, Prompt, Step
from playground.sessions.masker import is_masked
from playground.sessions.providers import is_ollama
from playground.sessions.session import new_id
from playground.toolbox.source import Refused

if TYPE_CHECKING:
    from playground.analysis.written_calls import WrittenCall


def last_reply_without_calls(entries: list[Entry]) -> Step | None:
    """The reply that the conversation ends with, if it was offered tools and nothing was called."""
    for entry in reversed(entries):
        if isinstance(entry, Prompt) or (isinstance(entry, Call) and entry.in_conversation):
            break
        if isinstance(entry, Step):
            is_plain = entry.reply and not entry.reply.error and not entry.reply.tool_calls
            return entry if is_plain and history.offered(entry.config, entry.tools) else None
    return None


def written(entries: list[Entry]) -> tuple[WrittenCall, ...]:
    """The calls that `adopt_written_calls` would make."""
    if (step := last_reply_without_calls(entries)) is None:
        return ()
    from playground.analysis.diagnosis import diagnose

    return diagnosis.calls if (diagnosis := diagnose(step)) else ()


async def adopt_written_calls(engine: Engine) -> TurnEnd:
    """Make the last reply's written calls real, through approval, and let the model go on from their results."""
    engine.require_idle()
    step, calls = last_reply_without_calls(engine.timeline.entries), written(engine.timeline.entries)
    if not step or not calls:
        raise UsageError("The last reply holds no call that can be read.")
    if any(is_masked(each.arguments) for each in calls):
        raise UsageError("The call holds a masked value, so it cannot be made as it was written. Ask again.")

    def propose(call: WrittenCall) -> CallRun:
        arguments, refusal = call.arguments, None
        try:
            check_limits(arguments or {}, engine.settings)
        except Refused as error:
            arguments, refusal = None, error
        proposed = ev.CallProposed(
            id=new_id("call"), tool=call.tool, arguments=arguments, step=step.id, origin="chat", from_text=True
        )
        return engine.runner.propose(proposed, refusal, caution="The model wrote this as text, not as a call.")

    return await engine.proceed(lambda: [propose(each) for each in calls])


async def ask_requiring_a_call(engine: Engine) -> TurnEnd:
    """Ask for the last reply again, in a new branch, with a tool choice that holds for this once."""
    engine.require_model()
    if not (step := last_reply_without_calls(engine.timeline.entries)):
        raise UsageError("The conversation does not end with a reply that called nothing.")
    if is_ollama(engine.config.model):
        raise UsageError("Ollama has no way to require a call. Name the tool in your prompt, or choose another model.")
    branches.before_reply(engine, step)
    return await engine.proceed(require_call=True)
