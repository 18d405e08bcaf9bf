"""A LangGraph graph as an agent. Its prompt is code, so the graph is run as far as its first model request."""

from __future__ import annotations

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tools import BaseTool

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.ipc.messages import Briefing
from playground.worker.adapters.agent_settings import RequestCaptured, litellm_name, model_settings
from playground.worker.adapters.common import settled, text_of
from playground.worker.binding import Agent, Binding, is_a
from playground.worker.frameworks.langchain import runtime
from playground.worker.frameworks.langchain.node_code import tools_named_by
from playground.worker.frameworks.langchain.runtime import Home
from playground.worker.frameworks.langchain.tools import LangChainBinding, as_tool


def tools_of(runnable: Any, graph: Any) -> Iterator[tuple[Any, Home]]:
    pregel, prebuilt = sys.modules.get("langgraph.pregel"), sys.modules.get("langgraph.prebuilt.tool_node")
    if pregel and isinstance(runnable, pregel.Pregel):
        held = [each for node in runnable.nodes.values() for each in tools_of(node.bound, runnable)]
        named = tools_named_by(runnable)
        plain = [each for each in named if not is_a(each, BaseTool)]
        for tool, home in held:
            yield tool, dataclasses.replace(home, bound_plain=(*home.bound_plain, *plain))
        names = {getattr(tool, "name", None) for tool, _ in held}
        for each in named:
            if (name := each.name if is_a(each, BaseTool) else each.__name__) not in names:
                names.add(name)
                yield each if is_a(each, BaseTool) else as_tool(each, name), Home(runnable, None, tuple(plain))
        return
    tools = getattr(runnable, "tools_by_name", None) or getattr(runnable, "tools", None)
    home = Home(graph, runnable if prebuilt and isinstance(runnable, prebuilt.ToolNode) else None)
    for tool in tools.values() if isinstance(tools, dict) else tools if isinstance(tools, (list, tuple)) else ():
        yield tool, home


class _Listener(BaseCallbackHandler):  # type: ignore[misc]
    raise_error = run_inline = True
    briefing: Briefing | None = None

    def on_tool_start(self, *_: Any, **__: Any) -> None:
        raise ToolDefinitionError("The graph runs a tool before it asks its model, and nobody has approved that.")

    def on_chat_model_start(self, serialized: Any, messages: Any, **call: Any) -> None:
        given, about = call.get("invocation_params") or {}, call.get("metadata") or {}
        built = (serialized or {}).get("kwargs", {})
        prompts = [text_of(each.content) or "" for each in messages[0] if each.type == "system"]
        settings = model_settings(
            {name: value for name, value in given.items() if name not in ("model", "tool_choice")},
            model=litellm_name(about.get("ls_provider"), about.get("ls_model_name")),
            api_base=built.get("openai_api_base") or built.get("anthropic_api_url") or built.get("base_url"),
        )
        briefing: Briefing = {"instructions": "\n\n".join(prompts), "settings": settings}
        offered = [each.get("function", each) for each in given.get("tools") or () if isinstance(each, dict)]
        if offered and all("name" in each for each in offered):
            briefing["tools"] = {each["name"]: {"strict": each.get("strict")} for each in offered}
        self.briefing = self.briefing or briefing
        raise RequestCaptured


class GraphAgent(Agent):
    def __init__(self, graph: Any) -> None:
        super().__init__(graph.get_name(), "langgraph", graph)
        self.differences.append(
            "Before each request the graph runs up to its first model call, for the prompt and the model. "
            "Later nodes and edges do not run."
        )

    def tools(self) -> Iterator[Binding]:
        held = [(tool, home) for tool, home in tools_of(self.source, self.source) if isinstance(tool, BaseTool)]
        if by_hand := [tool.name for tool, home in held if home.node is None]:
            self.differences.append(f"Its own node calls {', '.join(by_hand)}. Here a call goes straight to the tool.")
        return (LangChainBinding(tool, home) for tool, home in held)

    def brief(self, context: ToolContext) -> Briefing:
        home, listener = Home(self.source), _Listener()
        graph = self.source.copy({"checkpointer": None, "store": home.store})
        options = {"config": runtime.config(context) | {"callbacks": [listener]}, "context": home.context(Any, context)}
        with contextlib.suppress(RequestCaptured):
            try:
                graph.invoke(home.values(context), **options)
            except (TypeError, NotImplementedError) as error:
                if "synchronous" not in str(error).lower():
                    raise
                settled(graph.ainvoke(home.values(context), **options))
        if listener.briefing is None:
            raise ToolDefinitionError("The graph ended without asking a LangChain chat model. Open it with --tools.")
        return listener.briefing
