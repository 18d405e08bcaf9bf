"""Telling when a call has failed for want of what an earlier one kept in memory, before the program was restarted."""

from __future__ import annotations

import re
from collections.abc import Sequence

from playground.sessions.entries import Call
from playground.text import as_text

_MISSING = re.compile(
    r"KeyError|IndexError|LookupError|AttributeError|NoneType|not found|no such|unknown|does not exist",
    re.IGNORECASE,
)


def lost_state_warning(call: Call, old: Call | None, skipped: Sequence[Call]) -> str:
    """`skipped` are the calls that ran before the restart, and were answered from the record after it."""
    problem = _problem(call)
    if not problem or (old and _problem(old) == problem):
        return ""
    values = [text for each in (call.arguments or {}).values() if len(text := as_text(each)) > 2]
    related = [each for each in skipped if any(text in as_text([each.arguments, each.result]) for text in values)]
    if not related and _MISSING.search(problem):
        related = list(skipped)
    if not related:
        return ""
    names = ", ".join(dict.fromkeys(each.tool for each in related[-3:]))
    return (
        f"{call.tool} may need what {names} kept in memory, which was answered from the record and did not run. "
        f'Select {call.tool}, press R and choose "Repeat earlier calls".'
    )


def _problem(call: Call) -> str:
    """Many tools return their errors as text."""
    if call.status == "error" and call.error:
        return f"{call.error.type}: {call.error.message}"
    text = call.result[:300] if call.status == "ok" and isinstance(call.result, str) else ""
    return text if text[:5].lower() == "error" else ""
