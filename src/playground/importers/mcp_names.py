"""Coding agents put a server's name before each of its tools. Without it, a call joins today's tool."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace

from playground.importers.found import TracedReply, TracedRequest

_PREFIX = re.compile(r"^mcp__.+?(__\.?|\.)(?=.)")


def shorten(requests: list[TracedRequest]) -> None:
    """Call each tool what its server calls it, unless two would then be one."""
    answers = [turn for each in requests for turn in each.history if isinstance(turn, TracedReply)]
    offered = {id(each.tools): each.tools for each in answers}.values()  # many replies share one long list
    names = {call.name for answer in answers for call in answer.calls}
    names |= {spec.name for specs in offered for spec in specs}
    short = {name: _PREFIX.sub("", name) for name in names}
    uses = Counter(short.values())
    own = {name: short[name] for name in names if uses[short[name]] == 1}
    for answer in answers:
        answer.calls = [replace(call, name=own.get(call.name, call.name)) for call in answer.calls]
    for specs in offered:
        specs[:] = [replace(spec, name=own.get(spec.name, spec.name)) for spec in specs]
