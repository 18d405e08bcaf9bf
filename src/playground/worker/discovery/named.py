"""The part of a load that is given as `module:name`: tools, an agent, dependencies."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from playground.authoring.errors import ToolDefinitionError
from playground.files import named_targets
from playground.ipc.definition import AgentSpec, Problem, tool_key
from playground.text import short_path
from playground.worker import failures
from playground.worker.adapters import dependencies
from playground.worker.binding import Binding, Container, is_a
from playground.worker.discovery import factories, pointed
from playground.worker.discovery.tool_finder import Discovery

if TYPE_CHECKING:
    from playground.ipc.messages import Load

_Use = Callable[[Discovery, Any, str, str], None]


def load(discovery: Discovery, request: Load) -> dict[str, Binding]:
    """The whole load. Returns what briefs each opened agent, which the host calls as it does a tool."""
    briefings: dict[str, Binding] = {}
    if request["deps"]:
        _use(discovery, request["deps"], _supply)
    if request["agent"]:
        _use(discovery, request["agent"], functools.partial(_open_agent, briefings))
        return briefings
    discovery.load(request["targets"])
    for target in request["targets"]:
        if named_targets.split(target)[1]:
            _use(discovery, target, _add_tools)
    return briefings


def _use(discovery: Discovery, target: str, use: _Use) -> None:
    place, name = named_targets.split(target)
    try:
        file, module = discovery.import_alone(place)
    except Exception as error:
        discovery.problems.append(failures.problem(error, target))
        return
    if module is None:
        return
    if name:
        discovery.guarded(file, lambda: use(discovery, factories.named(module, name), target, file))
        return
    search = discovery.load_adapters()
    inner = [each for name, each in list(sys.modules.items()) if name.startswith(f"{module.__name__}.")]
    places = {target: module} | {short_path(path): each for each in inner if (path := getattr(each, "__file__", ""))}
    agents = [
        f"{where}:{key}"
        for where, each in places.items()
        for key, value in list(vars(each).items())
        if getattr(search.ask(value), "agent", None)
    ]
    choices = ", ".join(agents or [f"{target}:NAME"])
    discovery.problems.append(Problem(file, None, f"Say which thing in the file is meant: {choices}."))


def _name(target: str) -> str:
    return named_targets.split(target)[1].rpartition(".")[2]


def _supply(discovery: Discovery, value: Any, target: str, file: str) -> None:
    dependencies.named.append(factories.made_by(value) if pointed.is_function(value) or is_a(value, type) else value)


def _add_tools(discovery: Discovery, value: Any, target: str, file: str) -> None:
    if discovery.load_adapters().ask(value) is None and pointed.is_factory(value):
        value = factories.made_by(value)
    search = discovery.load_adapters()
    name = value.__name__ if pointed.is_function(value) and hasattr(value, "__name__") else _name(target)
    tools = list(pointed.tools_in(value, name, search))
    if isinstance(found := search.ask(value), Container) and found.agent:
        discovery.agents.append(AgentSpec(found.agent.name, found.agent.kind, target))
    elif not tools:
        raise ToolDefinitionError(f"{name} holds no tools and has no public methods.")
    for tool in tools:
        discovery.add(tool, file)


def _open_agent(briefings: dict[str, Binding], discovery: Discovery, value: Any, target: str, file: str) -> None:
    if discovery.load_adapters().ask(value) is None and (pointed.is_function(value) or is_a(value, type)):
        value = factories.made_by(value)
    for agent in pointed.reachable(pointed.agent_in(value, _name(target), discovery.load_adapters())):
        for tool in agent.tools():
            if isinstance(tool, Binding):
                tool.agent = agent.name
            discovery.add(tool, file)
        briefings[tool_key(agent.name, "")] = pointed.BriefingBinding(agent)
        discovery.agents.append(AgentSpec(agent.name, agent.kind, target, agent.differences, agent.settings()))
