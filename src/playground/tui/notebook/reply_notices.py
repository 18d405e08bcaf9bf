"""What is said under a reply: why it called nothing, and how full the context is."""

from __future__ import annotations

from rich.text import Text

from playground.engine.missed_calls import last_reply_without_calls
from playground.sessions import context_use
from playground.sessions.entries import Entry, Step
from playground.sessions.providers import is_ollama
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.styled_text import plain

_WORTH_SAYING = 0.1
"""The share of the context from which an answer says how full it is."""


def notices(step: Step, entries: list[Entry], index: int, colours: Palette) -> list[Text]:
    from playground.analysis.diagnosis import diagnose, follows_calls

    found = []
    if diagnosis := diagnose(step, follows_calls(entries, index)):
        text = plain(diagnosis.cause, colours.warning) + plain(f" {diagnosis.remedy}", colours.muted)
        if step is last_reply_without_calls(entries):
            keys = {"F6": "makes the call"} if diagnosis.calls else {}
            if not is_ollama(step.config.model):
                keys["F7"] = "asks again, requiring a call"
            for key, meaning in keys.items():
                text += Text.assemble("\n", (key, colours.accent + BOLD), f" {meaning}")
        found.append(text)
    if warning := context_use.warning(step):
        found.append(plain(warning, colours.warning))
    return found


def context_fact(step: Step, colours: Palette) -> list[Text]:
    """The inspector always has it."""
    if step.reply and context_use.is_full(step.reply, _WORTH_SAYING) and not context_use.warning(step):
        return [Text(f"context {context_use.summary(step)}", colours.muted)]
    return []
