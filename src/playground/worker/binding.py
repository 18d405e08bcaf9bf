"""The seam between the worker and a framework: an adapter finds tools, a binding runs one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from playground.authoring.context import ToolContext
from playground.authoring.schemas import Schema


@dataclass
class Prepared:
    """A validated call.

    Attributes:
        values: What will really run, by parameter name. Shown for approval.
        needs_approval: The tool itself asks for a person's consent to this call.
        payload: Anything else that `run` needs.
        skip_cache: Set by the worker on a rerun, which must really run.
        cached: Set by `run` if the result came from a cache.
    """

    values: dict[str, Any]
    needs_approval: bool = False
    payload: Any = None
    skip_cache: bool = False
    cached: bool = False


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


@dataclass
class Container:
    """A toolkit, an agent or a server.

    Attributes:
        tools: Its tools, or the framework's own objects, which the adapters are then asked about.
        covers: Tools and containers that this one offers under its own names. They are not listed again.
    """

    tools: Iterable[object]
    covers: Sequence[object] = ()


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
