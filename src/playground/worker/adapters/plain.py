"""A function that no framework has wrapped."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from playground.authoring.signature import innermost
from playground.authoring.tools import Tool
from playground.worker.adapters.common import hint_of
from playground.worker.adapters.native import NativeBinding
from playground.worker.binding import Binding, Unusable


def plain_tool(function: Any, name: str) -> Binding | Unusable:
    """One that uses LangGraph's runtime, or has injected arguments, works only as a LangChain tool."""
    try:
        if "langchain_core.tools.base" in sys.modules and _has_injected(function):
            return _adopted(function, name)
        if "langgraph" in sys.modules and _uses_langgraph(innermost(function)):
            return _adopted(function, name)
        return NativeBinding(Tool(function, name=name), kind="function")
    except Exception as error:
        return Unusable(function, error)


def _adopted(function: Any, name: str) -> Binding:
    from playground.worker.frameworks.langchain.adapter import adopt

    return adopt(function, name)


def _has_injected(function: Any) -> bool:
    from langchain_core.tools.base import _is_injected_arg_type

    parameters = inspect.signature(function).parameters.values()
    return any(_is_injected_arg_type(hint_of(function, each)) for each in parameters)


def _uses_langgraph(function: Any) -> bool:
    names = set(function.__code__.co_names) if hasattr(function, "__code__") else set()
    wanted = names & {"get_runtime", "get_store", "get_stream_writer", "get_config", "interrupt"}
    return any(getattr(function.__globals__.get(name), "__module__", "").startswith("langgraph.") for name in wanted)
