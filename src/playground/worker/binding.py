"""The seam between the worker and a framework: an adapter finds tools, a binding runs one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from playground.authoring.context import ToolContext
from playground.authoring.schemas import Schema
from playground.ipc.outcome import DirectCallData, Exchanged

if TYPE_CHECKING:
    from playground.ipc.messages import Briefing


@dataclass
class Prepared:
    """A validated call.

    Attributes:
        values: What will really run, by parameter name. Shown for approval.
        needs_approval: The tool itself asks for a person's consent to this call.
        payload: Anything else that `run` needs.
        skip_cache: Set by the worker on a rerun, which must really run.
        cached: Set by `run` if the result came from a cache.
        told: Set by `run`, even if it raises: the framework's own text for the model.
        handoff: Set by `run`: the agent that takes over.
        final: Set by `run`: the agent's run ends with this result.
        notes: Added to by `run`: what else the person should know of this call.
        exchanged: Added to by `run`: the messages between an MCP server and us.
    """

    values: dict[str, Any]
    needs_approval: bool = False
    payload: Any = None
    skip_cache: bool = False
    cached: bool = False
    told: str | None = None
    handoff: str = ""
    final: bool = False
    notes: list[str] = field(default_factory=list)
    exchanged: list[Exchanged] = field(default_factory=list)


@dataclass(eq=False)
class Binding:
    """One tool, of any framework. Subclasses supply `prepare` and `run`.

    Attributes:
        kind: The framework, as shown in the list.
        function: The code that someone wrote. It gives the source location and the debugger's first line.
        identity: Bindings with the same name and the very same identity are one tool. Defaults to `function`.
        is_async: `run` is called on the event loop, beside other calls. Otherwise on the main thread, alone.
        requires_approval: Every call, or some, will ask for approval.
        notes: What is wrong with the definition, and what was mended.
        original_schema: What the framework would send, if `schema` had to be mended.
        runnable: False for a definition with no code: the developer types its answer.
        listed_when_imported: A ready-made tool, which users get by importing it.
        reads_messages: Its context needs the conversation.
        strict: The framework asks the provider for strict mode. It is sent only under `--agent`.
        agent: The opened agent that it belongs to.
        alias: The name that a model is offered, where providers refuse `name`.
        mcp_fields: What else an MCP server lists: `title`, `outputSchema` and `annotations`.
        runs_alone: `function` works when it is called outside its framework.
        direct: How to call it so, or False. The worker finds that out at the first call.
    """

    name: str
    description: str
    schema: Schema
    kind: str
    function: Any = None
    identity: Any = None
    is_async: bool = False
    category: str | None = None
    prompt_context: str | None = None
    requires_approval: bool = False
    timeout: float | None = None
    trace: bool = True
    trace_mask: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    original_schema: Schema | None = None
    runnable: bool = True
    listed_when_imported: bool = False
    reads_messages: bool = False
    strict: bool | None = None
    agent: str = ""
    alias: str = ""
    mcp_fields: dict[str, Any] = field(default_factory=dict)
    runs_alone: bool = True
    direct: DirectCallData | bool | None = None

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        """Validate, on the main thread, without running the tool. Raises `ToolInputValidationError`."""
        raise NotImplementedError

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        """Run the tool, raising what it raises. The worker awaits awaitables and drains generators."""
        raise NotImplementedError


@dataclass
class Unusable:
    """A tool that was declared but cannot be used, and why."""

    function: Any
    error: BaseException


@dataclass(eq=False)
class Agent:
    """What `--agent` opens. Making one runs nothing, as every agent in the files gets one.

    Attributes:
        source: The framework's own object.
        differences: What its own loop does and ours does not. `tools` may add to them.
    """

    name: str
    kind: str
    source: Any
    differences: list[str] = field(default_factory=list)

    def tools(self) -> Iterable[Binding | Unusable]:
        """All that it may offer, its handoffs included."""
        raise NotImplementedError

    def others(self) -> Iterable[Agent]:
        """Those that it hands off to."""
        return ()

    def settings(self) -> dict[str, Any]:
        """Its model and that model's settings, from `model_settings`."""
        return {}

    def brief(self, context: ToolContext) -> Briefing:
        """On the main thread, before each model request. It may run the agent's own code, but never a tool."""
        raise NotImplementedError

    def skips(self, **features: object) -> None:
        """Note each feature that this agent has, and that only its own loop runs."""
        if used := [name.replace("_", " ") for name, value in features.items() if value]:
            self.differences.append(f"Not applied here: its {', '.join(used)}.")


@dataclass
class Container:
    """A toolkit, an agent or a server.

    Attributes:
        tools: Its tools, or the framework's own objects, which the adapters are then asked about.
        covers: Tools and containers that this one offers under its own names. They are not listed again.
        agent: What `--agent` opens, if this is one.
        declares: The file that holds it has named its tools, so its other functions are not tools.
    """

    tools: Iterable[object]
    covers: Sequence[object] = ()
    agent: Agent | None = None
    declares: bool = True


@dataclass
class Blueprint:
    """A tool in class form. `build` is called only if the user's code has made no instance of its own."""

    kind: type
    build: Callable[[], object]


Finding = Binding | Container | Blueprint | Unusable | None


class Adapter(Protocol):
    def find(self, value: object) -> Finding:
        """What a value in a user's file is to this framework, if anything."""


def is_a(value: object, kinds: type | tuple[type, ...]) -> bool:
    """`isinstance` that does not wake a lazy proxy by asking for its `__class__`."""
    return issubclass(type(value), kinds)


def is_subclass(value: object, kind: type) -> bool:
    return is_a(value, type) and kind in value.__mro__[1:]  # type: ignore[attr-defined]
