"""LangChain and LangGraph."""

from __future__ import annotations

from typing import Any


def _asked(pause: Any) -> Any:
    """What was given to `interrupt()`. A sub-graph may have several questions open."""
    held = pause.args[0] if pause.args else None
    if not (isinstance(held, (list, tuple)) and held and all(type(each).__name__ == "Interrupt" for each in held)):
        return held
    return held[0].value if len(held) == 1 else [each.value for each in held]


PAUSES = {("langgraph.errors", "GraphInterrupt"): _asked}
