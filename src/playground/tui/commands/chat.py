"""The conversation: what is typed at the prompt, and retries."""

from __future__ import annotations

import json
import re
import shlex

from playground.engine import missed_calls
from playground.engine.arguments import from_words
from playground.errors import UsageError
from playground.tui.commands import models, slash, tools
from playground.tui.commands.registry import command, condition
from playground.tui.workbench import Workbench


async def enter(ui: Workbench, text: str) -> None:
    """Act on what was typed at the prompt. If that cannot be done, the text stays there."""
    if text.split()[0] == "/call":
        await _call(ui, text.removeprefix("/call"))
        return
    if await slash.run_if_command(ui, text) or not await models.ensure_model(ui):
        return
    ui.require_model()
    ui.accept_prompt()
    ui.follow()
    await ui.ask_model(text)


async def _call(ui: Workbench, text: str) -> None:
    await ui.tools_ready()
    catalog = ui.catalog
    name, _, rest = " ".join(text.split(maxsplit=1)).partition(" ")
    if name not in catalog.tools:
        raise UsageError(catalog.unknown(name) if name else "Write /call name key=value. Tab completes.")
    spec = catalog.tools[name]
    arguments = from_words(_words(rest), spec.input_schema)
    ui.accept_prompt()
    if not arguments and spec.input_schema.get("required"):
        await tools.call_with_form(ui, spec)
    else:
        ui.follow()
        await ui.call_tool(name, arguments)


def _words(text: str) -> list[str]:
    """Split as a shell would, except that JSON after `key=` needs no quotes around it."""

    def quoted(rest: str) -> str:
        if not (found := re.search(r"""^((?:[^"']|"[^"]*"|'[^']*')*?=)(?=[\[{])""", rest)):
            return rest
        try:
            _, end = json.JSONDecoder().raw_decode(rest, found.end())
        except (ValueError, RecursionError):
            return found[1] + quoted(rest[found.end() :])
        return found[1] + shlex.quote(rest[found.end() : end]) + quoted(rest[end:])

    try:
        return shlex.split(quoted(text))
    except ValueError as error:
        raise UsageError(f"{error}. Put double quotes around a value that has an apostrophe.") from None


@condition("No prompt or result is waiting for the model.")
def _can_proceed(ui: Workbench) -> bool:
    return ui.can_proceed


@command("retry", "Retry the request, or let the model go on", "ctrl+r", _can_proceed)
async def proceed(ui: Workbench) -> None:
    if await models.ensure_model(ui):
        ui.follow()
        await ui.proceed()


@condition("This follows a finished reply that called no tool.")
def _called_nothing(ui: Workbench) -> bool:
    return not ui.in_turn and missed_calls.last_reply_without_calls(ui.timeline.entries) is not None


@condition("The last reply has no call written as text.")
def _wrote_a_call(ui: Workbench) -> bool:
    return not ui.in_turn and bool(missed_calls.written(ui.timeline.entries))


@command("reply.make_call", "Run the call that the model wrote as text", "f6", _wrote_a_call)
async def make_call(ui: Workbench) -> None:
    if await models.ensure_model(ui):
        ui.follow()
        await ui.recover_missed_call(from_text=True)


@command("reply.require_call", "Ask again, requiring a call", "f7", _called_nothing)
async def require_call(ui: Workbench) -> None:
    if await models.ensure_model(ui):
        ui.follow()
        await ui.recover_missed_call(from_text=False)
