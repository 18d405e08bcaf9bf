"""What every MCP server needs, whether it is an object in the user's file or a program elsewhere."""

from __future__ import annotations

import asyncio
import atexit
import contextlib
import contextvars
import functools
import inspect
import json
import logging
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from playground.authoring.context import ToolContext
from playground.authoring.signature import is_async
from playground.worker.adapters import mcp_questions
from playground.worker.adapters.common import JsonInput, refusing, remarking
from playground.worker.binding import Binding, Prepared
from playground.worker.execution import main_thread, tool_loop
from playground.worker.execution.conversion import WithText
from playground.worker.mending import mend

_LEVELS = {"notice": "INFO", "alert": "CRITICAL", "emergency": "CRITICAL"}
_CLOSING_TIME = 0.8


class ToolError(Exception):
    """The server answered that the call failed."""

    __module__ = "builtins"  # so that a traceback gives the bare name


class OpenClient:
    """A client that stays open between calls, so that the server's lifespan and session last."""

    def __init__(self, open_client: Callable[[], AbstractAsyncContextManager[Any]]) -> None:
        self._open_client = open_client
        self._holder: asyncio.Task[None] | None = None

    async def client(self) -> Any:
        if self._holder is None or self._holder.done():
            if self._holder is None:
                atexit.register(lambda: tool_loop.wait_for(self.close(_CLOSING_TIME)))
            self._ready: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
            self._closing = asyncio.Event()
            # One task must both enter and leave the client. It belongs to no call, so its context is empty.
            self._holder = contextvars.Context().run(asyncio.create_task, self._hold(self._ready, self._closing))
        return await asyncio.shield(self._ready)

    async def _hold(self, ready: asyncio.Future[Any], closing: asyncio.Event) -> None:
        try:
            async with self._open_client() as client:
                ready.set_result(client)
                await closing.wait()
        except Exception as error:
            if not ready.done():
                ready.set_exception(first_cause(error))
        finally:
            ready.cancel()

    async def close(self, patience: float | None = None) -> None:
        if self._holder:
            self._closing.set()
            if not self._ready.done():
                self._holder.cancel()
            await asyncio.wait([self._holder], timeout=patience)


def first_cause(error: BaseException) -> BaseException:
    """The SDK's task groups wrap even a refused connection in exception groups."""
    while members := getattr(error, "exceptions", None):
        error = members[0]
    return error


async def all_pages(list_page: Callable[..., Any], field: str) -> list[Any]:
    items: list[Any] = []
    cursors = [None]
    while True:
        page = await list_page(cursor=cursors[-1])
        found = getattr(page, field)
        # An empty cursor is a cursor, but some servers mean the end by it, and then begin again.
        if cursors[-1] == "" and found == items[: len(found)]:
            return items
        items += found
        if page.next_cursor is None or (page.next_cursor == "" and "" in cursors):
            return items
        if page.next_cursor in cursors:
            raise ValueError(f"The list of {field} never ends: the server gave the cursor {page.next_cursor!r} twice.")
        cursors.append(page.next_cursor)


def describe(binding: Binding, listed: Any, instructions: str | None) -> None:
    """Give a binding the rest of what the server says of its tool."""
    mend(binding)
    binding.prompt_context = inspect.cleandoc(instructions or "")
    more = {"title", "output_schema", "annotations"}
    binding.mcp_fields = listed.model_dump(mode="json", by_alias=True, exclude_none=True, include=more)
    if (alias := re.sub(r"[^A-Za-z0-9_-]", "_", binding.name)[:64]) != binding.name:
        binding.alias = alias
        binding.notes.append(f"OpenAI and Anthropic refuse this name, so the model is offered the tool as {alias}.")


async def log(params: Any) -> None:
    """What a tool logs through its MCP context is shown with the call's other logs."""
    level = logging.getLevelName(_LEVELS.get(params.level, params.level.upper()))
    data = params.data
    text = data["msg"] if isinstance(data, dict) and "msg" in data and not data.get("extra") else data
    logger = logging.getLogger(params.logger or "server")
    logger.handle(logger.makeRecord(logger.name, level, "", 0, "%s", (str(text),), None))


def progress_to(context: ToolContext) -> Callable[..., Any]:
    async def report(progress: float, total: float | None, message: str | None) -> None:
        context.progress(message or f"{progress:g}", progress / total if total else None)

    return report


def result_value(result: Any, output_schema: Any) -> Any:
    """The structured result, else the text, else the content blocks as they came. Raises `ToolError`."""
    only_text = all(block.type == "text" for block in result.content)
    text = "\n".join(block.text for block in result.content if block.type == "text")
    structured = result.structured_content
    if result.is_error:
        details = "" if structured is None or _spells(text, structured) else json.dumps(structured, ensure_ascii=False)
        raise ToolError("\n".join(filter(None, [text, details])) or "The server reported an error and gave no text.")
    if not only_text:
        blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in result.content]
        return blocks if structured is None else {"content": blocks, "structuredContent": structured}
    if structured is None:
        return text if result.content else None
    # The protocol wants an object, so the Python servers put any other value under "result".
    # Their text is then that value alone, which tells it from an object that really has this one key.
    keys = [*(output_schema or {}).get("properties", ()), *(structured if isinstance(structured, dict) else ())]
    value = structured["result"] if keys == ["result", "result"] and not _spells(text, structured) else structured
    return value if _repeats([block.text for block in result.content], value) else WithText(value, text)


def _repeats(texts: list[str], value: Any) -> bool:
    """Whether the text is only the value again: whole, or one block for each item."""
    if not any(texts) or _says("\n".join(texts), value):
        return True
    return isinstance(value, list) and len(value) == len(texts) and all(map(_says, texts, value))


def _says(text: str, value: Any) -> bool:
    return text == str(value) or _spells(text, value)


def _spells(text: str, value: Any) -> bool:
    try:
        return bool(json.loads(text) == value)
    except ValueError:
        return False


@dataclass
class _Seen:
    """What the function itself did, before its server turned that into text."""

    result: Any = ""
    error: BaseException | None = None


_seen: contextvars.ContextVar[_Seen | None] = contextvars.ContextVar("seen", default=None)


def _is_news(record: logging.LogRecord) -> bool:
    """A server logs the traceback of a failed call, slowly and at length. The call's own error has it already."""
    seen = _seen.get()
    return not (record.exc_info and seen and seen.error)


for _logger in "fastmcp.server.server", "mcp.server.mcpserver.server":
    logging.getLogger(_logger).addFilter(_is_news)


def watch(tool: Any) -> Any:
    """Wrap the function that a server holds as `tool.fn`, once. Returns the user's own function."""
    function = tool.fn
    if hasattr(function, "_playground_watches"):
        return function._playground_watches

    @contextlib.contextmanager
    def seeing() -> Any:
        seen = _seen.get() or _Seen()
        try:
            yield seen
            seen.error = None
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            seen.error = error
            if isinstance(error, SystemExit):  # it would take the whole server down
                raise RuntimeError("The tool called sys.exit().") from error
            raise

    @functools.wraps(function)
    async def watch_async(*args: Any, **kwargs: Any) -> Any:
        with seeing() as seen:
            seen.result = await function(*args, **kwargs)
        return seen.result

    @functools.wraps(function)
    def watch_sync(*args: Any, **kwargs: Any) -> Any:
        with seeing() as seen:
            seen.result = function(*args, **kwargs)
        return seen.result

    awaited = inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)
    tool.fn = watch_async if awaited else main_thread.handed_over(watch_sync)
    tool.fn._playground_watches = function
    return function


class LocalServerBinding(Binding):
    """A tool of a server object, called through a client in this process so that its `Context` works.

    Args:
        listed: The tool as the server lists it.
        send: Makes the call, given the client, the name, the arguments and a progress callback.
        function: From `watch`, if the tool has a function of its own.
        validate: The server's own validator. Without one the schema judges.
    """

    def __init__(
        self,
        kind: str,
        listed: Any,
        connection: OpenClient,
        send: Callable[..., Any],
        instructions: str | None,
        function: Any = None,
        validate: Callable[[dict[str, Any]], dict[str, Any]] | None = None,
    ) -> None:
        super().__init__(
            name=listed.name,
            description=inspect.cleandoc(listed.description or ""),
            schema=listed.input_schema,
            kind=kind,
            function=function,
            identity=function or connection,
            is_async=function is None or is_async(function),
        )
        describe(self, listed, instructions)
        self._output_schema, self._connection, self._send = listed.output_schema, connection, send
        self._validate = validate or JsonInput(self.schema).validate

    def prepare(self, arguments: dict[str, Any], context: ToolContext) -> Prepared:
        with refusing():
            values = self._validate(arguments)
        # Connecting runs the server's lifespan, which is no part of this call's time.
        tool_loop.wait_for(self._connection.client())
        return Prepared(values, payload=arguments)

    def run(self, prepared: Prepared, context: ToolContext) -> Any:
        return main_thread.drive(self._call(prepared, context), self.is_async)

    async def _call(self, prepared: Prepared, context: ToolContext) -> Any:
        client = await self._connection.client()
        _seen.set(seen := _Seen())
        try:
            with mcp_questions.calling(prepared):
                result = await self._send(client, self.name, prepared.payload, progress_to(context))
        except Exception as error:
            if type(error).__name__ != "MCPError":  # not an answer, so the session may be broken
                await self._connection.close()
            if seen.error is None:
                raise
            result = None
        if seen.error:
            told = result and " ".join(block.text for block in result.content if block.type == "text")
            with remarking(f"A client would be told only: {told}" if told and str(seen.error) not in told else None):
                raise seen.error
        value = result_value(result, self._output_schema)
        # With no output schema a client gets JSON as text. The value that the text was made from says more.
        was_flattened = result.structured_content is None and not isinstance(value, list)
        return seen.result if was_flattened and _is_data(seen.result) else value


def _is_data(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return not any(type(item).__module__.startswith(("mcp", "fastmcp")) for item in value)
    return isinstance(value, (dict, int, float))
