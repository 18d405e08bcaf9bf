"""LangChain: any `BaseTool`, toolkits, LangGraph's graphs and the tools of an `AgentExecutor`."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool, BaseToolkit

from playground.worker.adapters.common import built
from playground.worker.binding import Binding, Blueprint, Container, Finding, is_a, is_subclass
from playground.worker.frameworks.langchain.graphs import GraphAgent, tools_of
from playground.worker.frameworks.langchain.tools import LangChainBinding, as_tool


def adopt(function: Any, name: str) -> Binding:
    return LangChainBinding(as_tool(function, name))


def find(value: Any) -> Finding:
    if is_a(value, BaseTool):
        return LangChainBinding(value)
    if is_subclass(value, BaseTool) and not inspect.isabstract(value) and not value.model_fields["name"].is_required():
        return Blueprint(value, lambda: built(value))
    if is_a(value, BaseToolkit):
        return Container(value.get_tools())
    if is_subclass(value, BaseToolkit) and not inspect.isabstract(value):
        return Blueprint(value, lambda: built(value))
    if not is_a(value, Runnable):
        return None
    pregel = sys.modules.get("langgraph.pregel")
    is_graph = pregel is not None and isinstance(value, pregel.Pregel)
    held = list(tools_of(value, value if is_graph else None))
    if not held and not is_graph:
        return None
    bindings = [LangChainBinding(each, home) if isinstance(each, BaseTool) else each for each, home in held]
    inner = [each for pair in held for each in (pair[0], pair[1].node) if is_graph or each is not value]
    return Container(bindings, inner, GraphAgent(value) if is_graph else None, declares=bool(held))
