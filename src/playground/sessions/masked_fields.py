"""Which fields each tool masks."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from playground.errors import suggestion
from playground.ipc.definition import ToolSpec
from playground.masking import EVERY_FIELD
from playground.masking.secrets import field_key

Fields = frozenset[str]
"""Each is a `field_key`."""


class MaskedFields:
    def __init__(self, everywhere: Iterable[str]) -> None:
        self.everywhere = frozenset(map(field_key, everywhere))
        self.tools: dict[str, ToolSpec] = {}
        self._named: dict[str, Fields] = {}
        """For each tool, the fields that are secret by their name or their schema."""
        self._known: dict[str | None, Fields] = {None: self.everywhere}
        """The answers of `of`. A change replaces the dict, so another thread's late answer goes into the old one."""

    def add(self, tool: str, names: Collection[str], spec: ToolSpec | None = None) -> None:
        """Mask these fields of a tool from now on, and take `spec` as its definition."""
        if spec:
            self.tools[tool] = spec
        if names:
            self._named[tool] = self._named.get(tool, Fields()).union(map(field_key, names))
        self._known = {None: self.everywhere}

    def of(self, tool: str | None) -> Fields:
        """Return the fields that a tool masks. A misspelt name gets every tool's: the model meant one of them."""
        if (found := (known := self._known).get(tool)) is None:
            assert tool is not None
            specs = [self.tools[tool]] if tool in self.tools else list(self.tools.values())
            found = known[tool] = self.everywhere.union(
                self._named.get(tool, ()),
                *[self._named.get(spec.name, ()) for spec in specs],
                [field_key(name) for spec in specs for name in spec.trace_mask],
            )
        return found

    def hidden(self, tool: str | None, some_failed_to_load: bool) -> Fields:
        """Like `of`, but every field of an unknown tool that may have failed to load, or be an untraced one."""
        if tool is None or tool in self.tools:
            return self.of(tool)
        untraced = [name for name, spec in self.tools.items() if not spec.trace]
        is_unsafe = some_failed_to_load or (untraced and suggestion(tool, untraced))
        return Fields([EVERY_FIELD]) if is_unsafe else self.of(tool)

    def is_traced(self, tool: str | None) -> bool:
        return tool not in self.tools or self.tools[tool].trace
