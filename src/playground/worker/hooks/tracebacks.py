"""Keeping the hooks' frames out of the traceback with which a program ends."""

from __future__ import annotations

import os
import sys
from types import TracebackType

_OURS = os.path.dirname(os.path.dirname(__file__))  # noqa: PTH120 (pathlib is slow to import)


def hide_our_frames() -> None:
    hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        seen: list[BaseException] = []
        linked: BaseException | None = error
        while linked is not None and linked not in seen:
            seen.append(linked)
            linked.__traceback__ = _without_ours(linked.__traceback__)
            linked = linked.__cause__ or linked.__context__
        hook(kind, error, error.__traceback__)

    sys.excepthook = report


def _without_ours(trace: TracebackType | None) -> TracebackType | None:
    theirs = []
    while trace:
        if not trace.tb_frame.f_code.co_filename.startswith(_OURS):
            theirs.append(trace)
        trace = trace.tb_next
    for each in reversed(theirs):
        trace = TracebackType(trace, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return trace
