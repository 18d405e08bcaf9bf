"""What the frameworks' seams share. A seam is the place in a framework where we can pause a tool before it runs."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from playground.worker.hooks import link
from playground.worker.hooks.tool_runs import ToolRun, current, latest_request, waiting

if TYPE_CHECKING:
    from playground.ipc.program_messages import AtSeam, GiveInstead, Handling, OutputRun, ProgramRequest

_promised: ContextVar[dict[str, Handling] | None] = ContextVar("promised", default=None)
_agent: ContextVar[list[str] | None] = ContextVar("agent", default=None)


def promise(handling: dict[str, Handling], agent: object = None, is_outermost: bool = True) -> None:
    """Say how the framework will treat the calls in the reply to the request that it is about to make.

    Those calls are then left to its seam. Any others are decided in the reply, before the program sees them.

    Args:
        is_outermost: False if the program's own code gets each call before the seam, and so could do a tool's work.
    """
    _promised.set({name: way for name, way in handling.items() if is_outermost or way != "seam"})
    _agent.set([agent] if isinstance(agent, str) else None)


def take_agent() -> str:
    """The name of the agent that made the promise. It too holds for one request."""
    return names.pop() if (names := _agent.get()) else ""


def take_promise() -> dict[str, Handling]:
    """A promise holds for one request, so that no other loop in the program can inherit it."""
    promised = _promised.get() or {}
    taken = dict(promised)
    promised.clear()
    return taken


class SeamCall:
    """A call that has reached a seam. After `ask`, either use `given()`, or run the tool inside `running`.

    Args:
        function: The code that someone wrote, where it is known.
        output: Set if that is an output function.
    """

    def __init__(
        self,
        framework: str,
        name: str,
        arguments: dict[str, Any],
        function: Any = None,
        call_id: str | None = None,
        output: OutputRun | None = None,
    ) -> None:
        self.id = link.new_id()
        self.describe_as: Callable[[Any], Any] = lambda value: value
        """Takes the result out of a framework's wrapper, for the record."""
        self.instead: GiveInstead | None = None
        self._value: Any = None
        with link.ours("reading a call"):
            from playground.worker.hooks import values

            self._code, inside = values.code_of(function), current.get()
            self._question: AtSeam = {
                "event": "seam",
                "id": self.id,
                "framework": framework,
                "name": name,
                "arguments": values.shown(arguments),
                "call_id": call_id,
                "output": output,
                "after": latest_request.get(),
                "inside": inside.id if inside else None,
                "file": self._code.co_filename if self._code else "",
                "line": self._code.co_firstlineno if self._code else None,
            }

    def ask(self) -> SeamCall:
        with waiting(current.get()):
            return self._take(link.ask(self.id, self._question))

    async def ask_async(self) -> SeamCall:
        with waiting(current.get()):
            return self._take(await link.ask_async(self.id, self._question))

    def _take(self, answer: ProgramRequest) -> SeamCall:
        if answer["op"] == "give":
            self.instead = answer
        else:
            assert answer["op"] == "run"
            self._approval = answer
        return self

    def again(self) -> SeamCall:
        """The same decision, for another run that the host does not record."""
        other = copy.copy(self)
        other.id = link.new_id()
        return other

    @property
    def is_edited(self) -> bool:
        return bool(self._approval["changes"] or self._approval["removed"])

    def edited(self, arguments: dict[str, Any]) -> dict[str, Any]:
        kept = {name: value for name, value in arguments.items() if name not in self._approval["removed"]}
        return kept | self._approval["changes"]

    @property
    def is_refused(self) -> bool:
        return self.instead is not None and self.instead["refusal"]

    def given(self) -> Any:
        """The value in the tool's place. It raises if the call is answered by a recorded exception."""
        from playground.worker.hooks import values

        assert self.instead
        return values.revived(self.instead)

    def run(self, tool: Callable[[], Any]) -> Any:
        with self.running():
            return self.returned(tool())

    async def run_async(self, tool: Callable[[], Awaitable[Any]]) -> Any:
        with self.running():
            return self.returned(await tool())

    def returned(self, value: Any) -> Any:
        self._value = value
        return value

    def failed(self, error: BaseException | None) -> None:
        self._run.error = error

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        self.begin()
        try:
            yield
        except BaseException as error:
            self.failed(error)
            raise
        finally:
            self.end()

    def begin(self) -> None:
        with link.ours("starting a call"):
            self._run = ToolRun(self.id, self._approval["options"])
            if self._run.options["debug"] == "entry" and self._code:
                self._run.debugger().stop_in_any_thread(self._code)

    def end(self) -> None:
        with link.ours("recording a result"):
            from playground.worker.hooks import values

            report = self._run.end(self.describe_as(self._value))
            if self._run.options["keep"] and (kept := values.keepsake(self._run.error or self._value)) != "":
                report["keepsake"] = kept
        link.tell(report)
