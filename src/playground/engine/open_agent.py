"""Under `--agent`: which agent has the conversation, and what it would send its model."""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.ipc.definition import ToolSpec
from playground.ipc.messages import Briefing, CallContext
from playground.sessions import events as ev
from playground.sessions.entries import Call, Entry
from playground.toolbox.briefings import BriefingCall
from playground.toolbox.catalog import Change
from playground.toolbox.source import CodeChanged
from playground.toolbox.toolbox import Toolbox

_FIELDS = ("model", "api_base", "system", "temperature", "max_tokens", "reasoning_effort", "tool_choice", "options")


class NotBriefed(UsageError):
    """The agent's own code failed or was stopped. The session has a note of it."""


class Briefed(NamedTuple):
    """The settings of a request, and the tools that it offers."""

    config: ev.ModelConfig
    tools: dict[str, ToolSpec]


class OpenAgent:
    def __init__(self, toolbox: Toolbox, runner: CallRunner) -> None:
        self._toolbox, self._runner = toolbox, runner
        self._briefing: BriefingCall | None = None
        self._warned: set[str] = set()
        toolbox.listeners.append(self._loaded)

    def _loaded(self, change: Change) -> None:
        catalog = change.after
        if catalog.agent and not change.before.agent:
            self.follow()
            own = next(each.settings for each in catalog.agents if each.name == self._toolbox.catalog.agent)
            self._configure(self._merged(own, whole=False))
        elif change.before.agent and not self._toolbox.settings.agent:
            self._configure(self._merged({}, whole=True))

    def notice(self, entry: Entry | None) -> None:
        """A handoff by hand holds at once. The model's waits for the other calls of its reply."""
        if isinstance(entry, Call) and entry.finished and entry.finished.handoff and not entry.in_conversation:
            self.follow()

    def _last_handoff(self) -> str:
        """In this branch, since the user last opened another agent."""
        for entry in reversed(self._runner.session.timeline.entries):
            if (
                isinstance(entry, Call)
                and entry.located
                and entry.located.location.agent != self._toolbox.settings.agent
            ):
                break
            if isinstance(entry, Call) and entry.finished and entry.finished.handoff:
                return entry.finished.handoff
        return ""

    def follow(self) -> None:
        if self._toolbox.catalog.agent:
            self._toolbox.switch(self._last_handoff())

    def stop(self) -> None:
        if self._briefing:
            self._briefing.stop()

    async def brief(self) -> dict[str, ToolSpec]:
        """Configure the next request, and give the tools that it offers."""
        if not (self._toolbox.settings.agent or self._toolbox.catalog.agent):
            return self._toolbox.catalog.tools
        config, tools = await self.rehearse(self._runner.context("", with_messages=True))
        self._configure(config)
        return tools

    async def rehearse(self, context: CallContext) -> Briefed:
        """What the agent would send in this conversation. The session's settings stay as they are."""
        toolbox, session = self._toolbox, self._runner.session
        if not toolbox.catalog.agent:
            problems = "; ".join(map(str, toolbox.catalog.problems))
            raise UsageError(f"The agent did not load. {problems}")
        self.follow()
        if (wanted := self._last_handoff()) and wanted != toolbox.catalog.agent:
            raise UsageError(f"The conversation was handed to {wanted}, which is not among the agents that loaded.")
        self._briefing = BriefingCall(toolbox)
        try:
            outcome = await self._briefing.run(context)
        except CodeChanged:
            return await self.rehearse(context)
        finally:
            self._briefing = None
        catalog = toolbox.catalog
        if error := outcome.error:
            said = f"{catalog.agent} failed before its model request: {error['type']}: {error['message']}"
            session.note(said, error.get("traceback", ""), "error")
            raise NotBriefed(said)
        briefing: Briefing = outcome.result
        own = next(each.settings for each in catalog.agents if each.name == catalog.agent)
        settings = own | briefing.get("settings", {}) | {"system": briefing["instructions"]}
        return Briefed(self._merged(settings, whole=True), self._offered(briefing))

    def _offered(self, briefing: Briefing) -> dict[str, ToolSpec]:
        catalog = self._toolbox.catalog
        if "tools" not in briefing:
            return catalog.tools
        tools = {}
        for name, changes in briefing["tools"].items():
            if name in catalog.tools:
                tools[name] = dataclasses.replace(catalog.tools[name], **changes)
            elif name not in self._warned:
                self._warned.add(name)
                said = f"{catalog.agent} would also offer {name}, which it adds as it runs. It is not offered here."
                self._runner.session.note(said, severity="warning")
        return tools | {name: spec for name, spec in catalog.tools.items() if not spec.agent}

    def _configure(self, config: ev.ModelConfig) -> None:
        if config != self._runner.session.timeline.config:
            self._runner.session.append(ev.Configured(config=config))

    def _merged(self, settings: dict[str, Any], whole: bool) -> ev.ModelConfig:
        """Set the fields that the user has not. With `whole`, those that the agent leaves open go back to default."""
        config, default = self._runner.session.timeline.config, ev.ModelConfig()
        wanted = {name: value for name, value in settings.items() if name in _FIELDS}
        wanted["options"] = {name: value for name, value in settings.items() if name not in _FIELDS}
        free = [
            name
            for name in _FIELDS
            if name in config.from_agent
            or (getattr(config, name) == getattr(default, name) and name not in self._toolbox.settings.flags)
        ]
        if "model" not in free or "model" not in wanted:  # the address belongs to the model
            free = [name for name in free if name not in ("model", "api_base")]
        changes = {name: wanted.get(name, getattr(default, name)) for name in free if whole or name in wanted}
        owned = tuple(name for name in _FIELDS if name in changes or name in config.from_agent)
        return config.replace(**changes, from_agent=owned)
