"""What a load found, as the host is told it."""

from __future__ import annotations

import dataclasses
import hashlib
import json
import sys
from typing import TYPE_CHECKING

from playground.authoring.errors import ToolDefinitionError
from playground.authoring.schemas import secret_properties
from playground.authoring.values import to_json
from playground.ipc.definition import Problem, ToolSpec
from playground.worker import failures, importer, private_packages
from playground.worker.adapters import untested
from playground.worker.binding import Binding
from playground.worker.discovery import factories
from playground.worker.discovery.origins import location
from playground.worker.discovery.tool_finder import Discovery, Found

if TYPE_CHECKING:
    from playground.ipc.messages import Loaded


def report(discovery: Discovery, environment: dict[str, str]) -> Loaded:
    scanned = {found.file for found in discovery.tools.values()} | {each.file for each in discovery.problems}
    reached = {file for each in scanned for file in importer.dependencies(each)}
    # Modules that no import statement explains were loaded dynamically, and any tool may depend on them.
    unexplained = frozenset(importer.sources) - reached - set(discovery.scanned_files)
    digests = {file: _digest(importer.dependencies(file) | unexplained) for file in scanned}
    tools = []
    for found in discovery.tools.values():
        try:
            tools.append(_definition(found, digests[found.file]))
        except Exception as error:
            refusal = ToolDefinitionError(f"The definition of {found.binding.name} is not usable: {error}")
            discovery.problems.append(failures.problem(refusal, found.file, location(found.binding.function)[1]))
    return {
        "event": "loaded",
        "environment": environment,
        "tools": tools,
        "awaited": sorted(failures.awaited),
        "problems": [Problem(**to_json(vars(each))) for each in discovery.problems],
        "stamps": stamps(),
        "folders": [str(folder) for folder in discovery.folders],
        "python": ".".join(map(str, sys.version_info[:3])),
        "libraries": _libraries(),
        "agents": discovery.agents,
        "warnings": untested(discovery.search.used),
        "cleans_up": factories.has_cleanup(),
    }


def stamps() -> dict[str, list[int]]:
    return {file: list(source.stamp) for file, source in list(importer.sources.items())}


def _digest(files: frozenset[str]) -> str:
    return "".join(sorted(importer.sources[file].digest for file in files if file in importer.sources))


def _definition(found: Found, sources: str) -> ToolSpec:
    file, line = location(found.binding.function)
    if file is None or not importer.is_user_file(file):
        file, line = found.file, found.line
    described = definition(found.binding, found.group)
    for module in private_packages.borrowed_by(file):
        described.notes.append(
            f"This file imports {module}, which {sys.executable} lacks. The playground lent its own."
        )
    code = hashlib.sha256((sources + json.dumps(vars(described))).encode()).hexdigest()[:12]
    return dataclasses.replace(described, file=file, line=line, code=code)


def definition(binding: Binding, group: str) -> ToolSpec:
    """A new option needs only a field of the same name in `Binding` and in `ToolSpec`."""
    shared = {name: value for name in _SHARED if (value := getattr(binding, name)) is not None}
    own = {
        "input_schema": binding.schema,
        "strict": binding.strict if binding.agent else None,
        "group": binding.category or group,
        "trace_mask": sorted({*binding.trace_mask, *secret_properties(binding.schema)}),
    }
    return ToolSpec(**to_json(shared | own))


_SHARED = [name for name in ToolSpec.__dataclass_fields__ if name in Binding.__dataclass_fields__]


def _libraries() -> list[str]:
    """The imported modules that hold none of the user's code. A spare worker imports them ahead of time."""
    names = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(file, str) and name != "__main__" and not importer.is_user_file(file):
            names.append(name)
    return names
