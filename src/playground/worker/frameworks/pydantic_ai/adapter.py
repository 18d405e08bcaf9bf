"""PydanticAI: `Tool`, toolsets and agents."""

from __future__ import annotations

from typing import Any

import pydantic_ai
from pydantic_ai import toolsets

from playground.worker.binding import Finding, is_a
from playground.worker.frameworks.pydantic_ai.agents import PydanticAgent
from playground.worker.frameworks.pydantic_ai.tools import open_agent, open_toolset


def find(value: Any) -> Finding:
    if is_a(value, pydantic_ai.Tool):
        (binding,) = open_toolset(toolsets.FunctionToolset([value])).tools
        return binding  # type: ignore[return-value]
    if is_a(value, toolsets.AbstractToolset):
        return open_toolset(value)
    if is_a(value, pydantic_ai.agent.AbstractAgent):
        container = open_agent(value)
        container.agent = PydanticAgent(value)
        return container
    return None
