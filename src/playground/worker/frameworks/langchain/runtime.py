"""What a graph gives its tools: state, context, a store, a stream writer and `interrupt()`."""

from __future__ import annotations

import copy
import dataclasses
import functools
import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import convert_to_messages

from playground.authoring.context import ToolContext, current_context
from playground.authoring.values import to_json
from playground.worker.adapters.dependencies import SessionValues, supplied_as
from playground.worker.execution import questions

_states = SessionValues()


@functools.cache
def _memory() -> Any:
    from langgraph.store.memory import InMemoryStore

    return InMemoryStore()


def write_progress(chunk: Any) -> None:
    if context := current_context.get():
        context.progress(str(chunk))


def given(context: ToolContext) -> dict[str, Any]:
    return ({"user_id": context.user} if context.user else {}) | context.state


def config(context: ToolContext) -> Any:
    return {"configurable": {"thread_id": context.session_id} | given(context)}


@dataclass
class Home:
    """The graph and the `ToolNode` that a tool is in, if any."""

    graph: Any = None
    node: Any = None
    bound_plain: tuple[Any, ...] = ()
    """The functions that the graph gives to `bind_tools` unwrapped, which describes them in its own way."""

    @property
    def store(self) -> Any:
        return _memory() if self.graph is None or self.graph.store is None else self.graph.store

    def context(self, hint: Any, context: ToolContext) -> Any:
        return supplied_as((self.graph and self.graph.context_schema) or hint, context)

    def values(self, context: ToolContext) -> dict[str, Any]:
        kept: dict[str, Any] = _states.of(context, lambda state: given(context) | state)
        return {"messages": convert_to_messages(context.messages)} | kept

    def read(self, context: ToolContext, writes: Iterable[tuple[str, Any]] = ()) -> dict[str, Any]:
        """What the graph's own channels hold after these writes. A channel with a reducer begins with a value."""
        values = self.values(context)
        channels = {name: self._channel(name, values) for name in self.channels}
        for name, value in writes:
            if name in channels:
                channels[name].update([value])
            else:
                values[name] = value
        return values | {name: each.get() for name, each in channels.items() if each.is_available()}

    @property
    def channels(self) -> list[str]:
        """The names of those that hold the state. The graph's other channels trigger its nodes."""
        return list(self.graph.stream_channels_list) if self.graph else []

    def _channel(self, name: str, values: dict[str, Any]) -> Any:
        """A reducer may change its value in place, so it gets a copy."""
        from langgraph._internal._typing import MISSING

        return self.graph.channels[name].from_checkpoint(copy.copy(values[name]) if name in values else MISSING)

    def state(self, context: ToolContext) -> Any:
        """As the graph's own class, if it has one."""
        values = self.read(context)
        schema: Any = getattr(getattr(self.graph, "builder", None), "state_schema", None)
        if dataclasses.is_dataclass(schema):
            names = [each.name for each in dataclasses.fields(schema)]
        elif hasattr(schema, "model_fields"):
            names = list(schema.model_fields)
        else:
            return values
        return schema(**{name: values[name] for name in names if name in values})

    def update(self, writes: Collection[tuple[str, Any]], context: ToolContext) -> None:
        """Through the graph's reducers."""
        kept: dict[str, Any] = _states.of(context, lambda state: given(context) | state)
        values = self.read(context, writes) if writes else {}
        kept |= {name: values[name] for name, _ in writes if name != "messages"}


class Node:
    """Runs `work(config)` as the one node of a real graph. After an `interrupt()` it starts again, as in any graph."""

    def __init__(self, home: Home, hint: Any, context: ToolContext) -> None:
        self._home, self._context = home, context
        self._options = {"config": config(context), "context": home.context(hint, context)}
        self._result: Any = None
        self._writes: list[tuple[str, Any]] = []
        """What the tool sent to its own graph's channels. It is kept only if the tool returns."""

    def _graph(self, node: Callable[..., Any]) -> Any:
        from langgraph.checkpoint.memory import InMemorySaver
        from langgraph.graph import StateGraph

        builder = StateGraph(dict).add_node("tools", node).set_entry_point("tools")
        return builder.compile(InMemorySaver(), store=self._home.store)

    def _config(self) -> Any:
        from langgraph._internal._constants import CONFIG_KEY_READ, CONFIG_KEY_RUNTIME, CONFIG_KEY_SEND
        from langgraph.config import get_config
        from langgraph.runtime import get_runtime

        theirs, runtime = get_config(), get_runtime().override(stream_writer=write_progress)
        self._writes = []

        def send(writes: Collection[tuple[str, Any]]) -> None:
            self._writes += [each for each in writes if each[0] in self._home.channels]
            theirs["configurable"][CONFIG_KEY_SEND]([each for each in writes if each[0] not in self._home.channels])

        ours = {CONFIG_KEY_RUNTIME: runtime, CONFIG_KEY_READ: self._read, CONFIG_KEY_SEND: send}
        return theirs | {"configurable": theirs["configurable"] | ours}

    def _read(self, select: str | list[str], fresh: bool = False) -> Any:
        values = self._home.read(self._context, self._writes if fresh else ())
        if isinstance(select, str):
            return values.get(select)
        return {name: values[name] for name in select if name in values}

    def run(self, work: Callable[[Any], Any]) -> Any:
        def node(state: Any) -> None:
            self._result = work(self._config())
            self._home.update(self._writes, self._context)

        graph = self._graph(node)
        start: Any = {}
        while asked := (graph.invoke(start, **self._options) or {}).get("__interrupt__"):
            start = _resume(asked[0], questions.ask(*_question(asked[0])))
        return self._result

    async def run_async(self, work: Callable[[Any], Any]) -> Any:
        async def node(state: Any) -> None:
            self._result = await work(self._config())
            self._home.update(self._writes, self._context)

        graph = self._graph(node)
        start: Any = {}
        while asked := (await graph.ainvoke(start, **self._options) or {}).get("__interrupt__"):
            start = _resume(asked[0], await questions.ask_async(*_question(asked[0])))
        return self._result


def _question(interrupt: Any) -> tuple[str, dict[str, Any]]:
    value, schema = interrupt.value, getattr(interrupt, "response_schema", None)
    message = value if isinstance(value, str) else json.dumps(to_json(value), ensure_ascii=False, indent=2)
    return message, schema if isinstance(schema, dict) else {}


def _resume(interrupt: Any, answer: Any) -> Any:
    from langgraph.types import Command

    return Command(resume={interrupt.id: answer})
