"""`Toolkit`: a named set of tools."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

from playground.authoring.context import ToolContext
from playground.authoring.errors import ToolDefinitionError
from playground.authoring.tools import Tool


class Toolkit:
    """Tools that belong together. The playground lists them under the toolkit's name."""

    def __init__(self, name: str = "") -> None:
        self.name = name
        self._tools: dict[str, Tool[..., Any]] = {}

    def __iter__(self) -> Iterator[Tool[..., Any]]:
        return iter(self._tools.values())

    def __len__(self) -> int:
        return len(self._tools)

    def __getitem__(self, name: str) -> Tool[..., Any]:
        if name not in self._tools:
            raise KeyError(f"No tool is called {name!r}. The tools are: {', '.join(self._tools) or 'none'}")
        return self._tools[name]

    def add_tool(self, item: Callable[..., Any]) -> Tool[..., Any]:
        """Add a tool or a plain function. Also works as a decorator."""
        added = item if isinstance(item, Tool) else Tool(item)
        if self._tools.setdefault(added.name, added) is not added:
            raise ToolDefinitionError(f"The toolkit already has a tool called {added.name!r}. Rename one.")
        return added

    def add_tools(self, *items: Callable[..., Any]) -> None:
        for item in items:
            self.add_tool(item)

    def add_service(self, service: object) -> None:
        """Add each public method of an object. Properties are neither added nor read."""
        for name, member in inspect.getmembers(type(service)):
            if not name.startswith("_") and callable(member) and not inspect.isclass(member):
                self.add_tool(getattr(service, name))

    def tool_schemas(self) -> list[dict[str, Any]]:
        """The definitions as OpenAI's chat API and LiteLLM take them."""
        return [
            {
                "type": "function",
                "function": {
                    "name": each["name"],
                    "description": each["description"],
                    "parameters": each["input_schema"],
                },
            }
            for each in (item.describe() for item in self)
        ]

    def execute(self, name: str, arguments: dict[str, Any] | None = None, context: ToolContext | None = None) -> Any:
        return self[name].execute(arguments, context)

    async def aexecute(
        self, name: str, arguments: dict[str, Any] | None = None, context: ToolContext | None = None
    ) -> Any:
        return await self[name].aexecute(arguments, context)
