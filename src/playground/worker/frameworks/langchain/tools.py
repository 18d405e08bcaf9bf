"""One LangChain tool, run as a `ToolNode` would."""

from __future__ import annotations

import contextlib
import functools
import importlib
import inspect
import re
import sys
import typing
from collections.abc import Collection, Iterator
from typing import Any

import langchain_core.tools
from langchain_core.messages import ToolMessage, convert_to_messages
from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, ToolException
from langchain_core.tools.base import (
    _format_output,
    _handle_tool_error,
    _handle_validation_error,
    _is_injected_arg_type,
)
from langchain_core.utils.function_calling import convert_to_openai_tool

from playground.authoring import hints
from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError, ToolInputValidationError
from playground.authoring.signature import innermost
from playground.worker.adapters.common import ENDS_RUN, JsonInput, hint_of, refusing, remarking, text_of
from playground.worker.binding import Binding, Prepared
from playground.worker.frameworks.langchain import runtime
from playground.worker.frameworks.langchain.runtime import Home
from playground.worker.mending import mend

_RUNTIME = re.compile(r"\b(get_runtime|get_store|get_stream_writer|get_config|interrupt)\(")


@functools.cache
def as_tool(function: Any, name: str) -> Any:
    """What a `ToolNode` makes of a plain function."""
    return langchain_core.tools.tool(name, description=inspect.getdoc(function) or name)(function)


class LangChainBinding(Binding):
    def __init__(self, tool: Any, home: Home | None = None) -> None:
        self._tool, self._home = tool, home or Home()
        function = _function(tool)
        definition = convert_to_openai_tool(function if function in self._home.bound_plain else tool)["function"]
        super().__init__(
            name=tool.name,
            description=definition.get("description") or tool.description,
            schema=definition.get("parameters", {"type": "object", "properties": {}}),
            kind="langchain",
            function=function,
            identity=tool,
            is_async=inspect.iscoroutinefunction(function) or function is getattr(tool, "coroutine", None),
        )
        mend(self)
        unchecked = isinstance(tool.args_schema, dict) or tool.args_schema is None
        self._by_schema = JsonInput(self.schema) if unchecked else None
        declared = {}
        with contextlib.suppress(ValueError):  # a built-in function may have no signature
            declared = {name: hint_of(function, each) for name, each in inspect.signature(function).parameters.items()}
        if not unchecked:
            declared |= {
                name: typing.Annotated[(field.annotation, *field.metadata)]
                for name, field in getattr(tool.args_schema, "model_fields", {}).items()
                if field.metadata
            }
        self._injected = {name: hint for name, hint in declared.items() if _is_injected_arg_type(hint)}
        self._in_graph = "langgraph" in sys.modules
        if self._in_graph:
            importlib.import_module("langgraph.graph")  # now, and not in the time of the first call
        self.reads_messages = self._in_graph
        self.runs_alone = not (self._in_graph and _RUNTIME.search(_source(function)))
        self._context_hint = _context_hint(function, self._injected)
        self._reviewed = _review_of(self._home.graph, tool.name)
        self.requires_approval = self._reviewed

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        if forged := [name for name in arguments if name in self._injected]:
            raise ToolInputValidationError(dict.fromkeys(forged, "Unknown argument: the application supplies it"))
        if self._by_schema:
            self._by_schema.validate(arguments)
        try:
            with refusing(lambda error: self._refusal(error, arguments)):
                args, kwargs = self._tool._to_args_and_kwargs(arguments | self._supplied(context), context.call_id)
        except ToolException as error:  # too many arguments for a tool of one input
            raise ToolInputValidationError({"": " ".join(str(error).split())}) from None
        except ToolInputValidationError as error:
            if lacking := [name for name in error.fields if name in self._injected]:
                message = f"The application would inject {lacking[0]!r}. Give it a value in the `state` setting."
                raise ToolDefinitionError(f"{message} ({error.fields[lacking[0]]})") from None
            raise
        values = (
            dict(arguments) if args else {name: each for name, each in kwargs.items() if name not in self._injected}
        )
        return Prepared(values, self._reviewed, payload=(arguments, (args, kwargs)))

    def _refusal(self, error: Any, arguments: dict[str, Any]) -> str | None:
        if flag := self._tool.handle_validation_error:
            return _handle_validation_error(error, flag=flag)  # type: ignore[no-any-return]
        if self._home.node is None:
            return None
        from langgraph.prebuilt.tool_node import ToolInvocationError

        faults = [each for each in error.errors() if not each["loc"] or each["loc"][0] not in self._injected]
        return self._handled(ToolInvocationError(self.name, error, arguments, faults))

    def _handled(self, error: Exception) -> str | None:
        """What the `ToolNode` would answer with. None if it would raise."""
        if self._home.node is None or not (flag := self._home.node._handle_tool_errors):
            return None
        from langgraph.prebuilt import tool_node

        is_function = callable(flag) and not isinstance(flag, type)
        kinds = (
            tool_node._infer_handled_types(flag)
            if is_function
            else flag
            if isinstance(flag, (type, tuple))
            else Exception
        )
        with contextlib.suppress(Exception):  # the default handler raises what it does not handle
            return str(tool_node._handle_tool_error(error, flag=flag)) if isinstance(error, kinds) else None
        return None

    def _supplied(self, context: ToolContext) -> dict[str, Any]:
        """The injected arguments, from the developer's state."""
        state = self._home.read(context)
        supplied: dict[str, Any] = {}
        for name, hint in self._injected.items():
            kind, marks = hints.split_annotated(hint)
            kind = typing.get_origin(kind) or kind
            marked = {(mark if isinstance(mark, type) else type(mark)).__name__: mark for mark in marks}
            if InjectedToolCallId.__name__ in marked:
                supplied[name] = context.call_id
            elif "InjectedState" in marked:
                field = getattr(marked["InjectedState"], "field", None)
                supplied |= (
                    {name: self._home.state(context)} if not field else {name: state[field]} if field in state else {}
                )
            elif getattr(kind, "__name__", "") == "ToolRuntime":
                supplied[name] = self._runtime(kind, context)
            elif "InjectedStore" in marked or getattr(kind, "__module__", "").startswith("langgraph.store."):
                supplied[name] = self._home.store
            elif name in state:
                supplied[name] = state[name]
            elif self._home.graph and name in _fields(theirs := self._home.context(self._context_hint, context)):
                supplied[name] = getattr(theirs, name)
        return supplied

    def _runtime(self, kind: Any, context: ToolContext) -> Any:
        return kind(
            state=self._home.state(context),
            context=self._home.context(self._context_hint, context),
            config=runtime.config(context),
            stream_writer=runtime.write_progress,
            tool_call_id=context.call_id,
            store=self._home.store,
        )

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        call = _Call(self, prepared, context)
        work = call.run_async if self.is_async else call.run
        if not self._in_graph:
            return work(runtime.config(context))
        node = runtime.Node(self._home, self._context_hint, context)
        return node.run_async(work) if self.is_async else node.run(work)


class _Call:
    """One call, inside the agent's `wrap_tool_call` middleware. It keeps the exception that those may swallow."""

    def __init__(self, binding: LangChainBinding, prepared: Prepared, context: ToolContext) -> None:
        self._binding, self._prepared, self._context = binding, prepared, context
        self._tool, self._node = binding._tool, binding._home.node
        self._raised: Exception | None = None
        self._made: tuple[Any, Any] = None, None
        """The tool's latest result, and the message that was made of it."""

    def _request(self) -> Any:
        from langgraph.prebuilt.tool_node import ToolCallRequest, ToolRuntime

        theirs = self._binding._runtime(ToolRuntime, self._context)
        call = {
            "name": self._tool.name,
            "args": dict(self._prepared.payload[0]),
            "id": self._context.call_id,
            "type": "tool_call",
        }
        return ToolCallRequest(tool_call=call, tool=self._tool, state=theirs.state, runtime=theirs)

    def _start(self, request: Any, config: Any) -> Any:
        tool, (arguments, converted) = self._tool, self._prepared.payload
        if request is not None and request.tool_call["args"] != arguments:
            self._prepared.notes.append("Middleware changed the arguments before the tool ran.")
            converted = self._binding.prepare(request.tool_call["args"], self._context).payload[1]
        # The copy raises what the tool would handle, and takes the validated values. The work is still the tool's.
        plain = tool.model_copy(update={"handle_tool_error": False, "handle_validation_error": False})
        vars(plain).update(_run=tool._run, _arun=tool._arun, _to_args_and_kwargs=lambda *_: converted)
        return (plain.arun if self._binding.is_async else plain.run)(self._prepared.values, config=config)

    def _message(self, result: Any) -> Any:
        self._raised = None
        self._made = result, _format_output(result, None, self._context.call_id, self._tool.name, "success")
        return self._made[1]

    def _failed(self, error: Exception) -> Any:
        if type(error).__module__ == "langgraph.errors":  # an interrupt
            raise error
        self._raised = error
        if not (isinstance(error, ToolException) and self._tool.handle_tool_error):
            raise error
        vars(error).setdefault("__notes__", []).append("LangChain returns this as a result (handle_tool_error).")
        return ToolMessage(
            _handle_tool_error(error, flag=self._tool.handle_tool_error), tool_call_id=self._context.call_id
        )

    @contextlib.contextmanager
    def _as_the_node(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if type(error).__module__ == "langgraph.errors":
                raise
            self._prepared.told = self._binding._handled(error)
            with remarking(ENDS_RUN.format("LangChain") if self._prepared.told is None else None):
                raise

    def run(self, config: Any) -> Any:
        def execute(request: Any) -> Any:
            try:
                return self._message(self._start(request, config))
            except Exception as error:
                return self._failed(error)

        wrap = self._node and self._node._wrap_tool_call
        with self._as_the_node():
            answer = wrap(self._request(), execute) if wrap else execute(None)
        return self._finish(answer)

    async def run_async(self, config: Any) -> Any:
        async def execute(request: Any) -> Any:
            try:
                return self._message(await self._start(request, config))
            except Exception as error:
                return self._failed(error)

        wrap = self._node and self._node._awrap_tool_call
        with self._as_the_node():
            answer = await (wrap(self._request(), execute) if wrap else execute(None))
        return self._finish(answer)

    def _finish(self, answer: Any) -> Any:
        parts = answer if isinstance(answer, list) else [answer]
        messages = [each for part in parts for each in ([part] if isinstance(part, ToolMessage) else self._obey(part))]
        own = [
            each for each in messages if isinstance(each, ToolMessage) and each.tool_call_id == self._context.call_id
        ]
        if not own:
            raise ValueError("The Command has no ToolMessage for this call in its update, which LangGraph requires.")
        self._prepared.told, self._prepared.final = text_of(own[-1].content), self._tool.return_direct
        if self._raised:
            raise self._raised
        result, message = self._made
        return result if answer is message and message is not result else own[-1].content

    def _obey(self, command: Any) -> list[Any]:
        """Apply a `Command`'s update, and give its messages."""
        update = command.update
        changes = {"messages": update} if isinstance(update, list) else dict(getattr(update, "__dict__", update) or {})
        messages = convert_to_messages(changes.pop("messages", []))
        self._binding._home.update(changes.items(), self._context)
        if changes:
            self._prepared.notes.append(f"Its Command updated the state: {', '.join(changes)}.")
        if command.goto:
            self._prepared.notes.append("Its Command names a node to go to, which does not run here.")
        return messages  # type: ignore[no-any-return]


def _function(tool: Any) -> Any:
    """The sync form where there are both."""
    if isinstance(tool, (StructuredTool, Tool)) and (tool.func or tool.coroutine):
        return tool.func or tool.coroutine
    # `_run` is abstract, so a tool that is only async has one that raises.
    refuses = "NotImplementedError" in inspect.unwrap(tool._run).__code__.co_names
    return tool._arun if refuses and type(tool)._arun is not BaseTool._arun else tool._run


def _fields(value: Any) -> Collection[str]:
    return getattr(type(value), "__dataclass_fields__", None) or getattr(type(value), "model_fields", ())


def _source(function: Any) -> str:
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsource(function)
    return ""


def _context_hint(function: Any, injected: dict[str, Any]) -> Any:
    """The `T` of `ToolRuntime[T]` or of `get_runtime(T)`, for a tool that is in no graph."""
    for hint in injected.values():
        if getattr(typing.get_origin(hint), "__name__", "") == "ToolRuntime":
            return typing.get_args(hint)[0]
    named = re.search(r"get_runtime\((\w+)\)", _source(function)) if "langgraph" in sys.modules else None
    return innermost(function).__globals__.get(named[1], Any) if named else Any


def _review_of(graph: Any, name: str) -> bool:
    """Whether the graph's `HumanInTheLoopMiddleware` stops at this tool."""
    hooks = [getattr(node.bound, "func", None) for node in graph.nodes.values()] if graph else []
    return any(name in getattr(getattr(hook, "__self__", None), "interrupt_on", ()) for hook in hooks)
