"""The turn loop, and the one place where its parts are joined."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, Literal

from playground.engine import arguments as argument_text
from playground.engine.approval import Approver, nobody
from playground.engine.call_run import CallRun
from playground.engine.open_agent import Briefed, NotBriefed, OpenAgent
from playground.engine.reply_stream import stream_reply
from playground.engine.runner import CallRunner
from playground.errors import UsageError
from playground.ipc.messages import CallContext
from playground.models import remembered
from playground.models.client import Models
from playground.sessions import events as ev
from playground.sessions import history, store
from playground.sessions.entries import Prompt, Step
from playground.sessions.session import Session, new_id
from playground.sessions.timeline import Timeline
from playground.settings import Settings
from playground.toolbox.catalog import Catalog
from playground.toolbox.source import Refused, ToolSource
from playground.toolbox.toolbox import Toolbox

TurnEnd = Literal["answered", "failed", "stopped", "out_of_steps"]

_FROM_SETTINGS = (
    "model",
    "api_base",
    "system",
    "temperature",
    "max_tokens",
    "reasoning_effort",
    "tool_choice",
    "prompt_context",
)


class Engine:
    """The playground's own conversation: a model, our tools and the runner. `open_engine` makes one."""

    def __init__(self, toolbox: Toolbox, runner: CallRunner, models: Models) -> None:
        self.settings = runner.settings
        self.toolbox = toolbox
        self.runner = runner
        self.models = models
        self.in_turn = False
        self._request: asyncio.Task[None] | None = None
        session = self.session
        self._agent = OpenAgent(toolbox, runner)
        session.listeners.append(self._agent.notice)
        # A session that is resumed keeps its own model settings, except those given as flags.
        names = [name for name in _FROM_SETTINGS if name in self.settings.flags or not session.timeline.steps]
        if not session.timeline.config.model and "model" not in names:  # an imported one may not name it
            names.append("model")
        if "model" in names and self.settings.model != session.timeline.config.model:
            names.append("api_base")
        # The settings have been checked already, and a first validator is slow to build.
        self._adopt(self._config_with({name: getattr(self.settings, name) for name in names}))
        if not self.config.model and not self.config.api_base:
            self._adopt(self._config_with({**remembered.read(), "from_agent": ("model", "api_base")}))

    def open(self, session: Session) -> None:
        """Go over to another session. One that has no model yet takes the current settings."""
        self.require_idle()
        config = self.config
        self.session.close()
        self.runner.open(session)
        session.listeners.append(self._agent.notice)
        self._agent.follow()
        if not session.timeline.steps:
            self.configure(**config.as_dict())
        elif not self.config.model:
            self.configure(model=config.model, api_base=config.api_base)

    async def reopen(self, settings: Settings) -> None:
        """Load other tools, or another agent."""
        self.require_idle()
        self.settings = self.runner.settings = self.toolbox.settings = self.toolbox.loader.settings = settings
        await self.toolbox.load()
        self._agent.follow()

    @property
    def session(self) -> Session:
        return self.runner.session

    @property
    def timeline(self) -> Timeline:
        return self.runner.session.timeline

    @property
    def catalog(self) -> Catalog:
        return self.runner.source.catalog

    @property
    def config(self) -> ev.ModelConfig:
        return self.session.timeline.config

    def configure(self, **changes: Any) -> None:
        """Change fields of the `ModelConfig`. They hold from the next request."""
        self._adopt(ev.ModelConfig(**self._config_with(changes).as_dict()))

    def _config_with(self, changes: dict[str, Any]) -> ev.ModelConfig:
        chosen = {name for name, value in changes.items() if value != getattr(self.config, name, value)}
        left = tuple(name for name in self.config.from_agent if name not in chosen)
        return self.config.replace(**({"from_agent": left} | changes))

    def _adopt(self, config: ev.ModelConfig) -> None:
        if config != self.config:
            self.session.append(ev.Configured(config=config))

    @property
    def is_busy(self) -> bool:
        return self.in_turn or bool(self.runner.running)

    def require_idle(self) -> None:
        if self.is_busy:
            raise UsageError("Something is still running. Wait for it, or stop it first.")

    async def ask(self, prompt: str) -> TurnEnd:
        self.require_model()
        self.runner.record_location()
        self.session.append(ev.Prompted(id=new_id("prompt"), text=prompt))
        return await self.proceed()

    def require_model(self) -> None:
        if self.in_turn and self.runner.is_asking:
            raise UsageError("A call waits for your decision: Tab goes to it, and Esc stops the turn.")
        if self.in_turn:
            raise UsageError("A turn is still running. Wait for it, or stop it first.")
        if self.settings.agent:  # its own settings are known only just before the request
            return
        if not self.config.model:
            raise UsageError("No model is chosen. Give one with --model, for example --model local.")
        if self.config.tool_choice not in ("auto", "none", "required", *self.toolbox.catalog.tools):
            raise UsageError(f"tool_choice: {self.toolbox.catalog.unknown(self.config.tool_choice)}")

    @property
    def can_proceed(self) -> bool:
        """Whether the conversation ends with something that the model has yet to answer."""
        last = next((each for each in reversed(self.session.timeline.entries) if self._is_said(each)), None)
        if isinstance(last, Step) and last.reply:
            return bool(last.reply.tool_calls) or any(call in self.timeline.entries for call in last.adopted)
        return isinstance(last, Prompt)

    @staticmethod
    def _is_said(entry: object) -> bool:
        reply = entry.reply if isinstance(entry, Step) else None
        return isinstance(entry, Prompt) or bool(reply and not reply.error and (reply.text or reply.tool_calls))

    async def proceed(self, first: Callable[[], list[CallRun]] | None = None, require_call: bool = False) -> TurnEnd:
        """Let the model go on from where the conversation stands. This is also the retry after a failure.

        `first` proposes calls that are to be answered before the model is asked. `require_call` holds for one request.
        """
        self.require_model()
        self.in_turn, self.runner.stopping = True, False
        try:
            await self.toolbox.ready()
            if first:
                await self._complete(first())
                if self.runner.stopping:
                    return "stopped"
            for number in range(self.settings.max_steps):
                reply = await self._step(require_call and number == 0)
                if self.runner.stopping:
                    return "stopped"
                if reply.error or not reply.tool_calls:
                    return "failed" if reply.error else "answered"
                if self._ends_run(reply):
                    return "answered"
            limit = self.settings.max_steps
            self.session.note(
                f"Stopped after {limit} model requests in one turn (the max_steps setting).",
                severity="warning",
            )
            return "out_of_steps"
        except NotBriefed:
            return "stopped" if self.runner.stopping else "failed"
        finally:
            self.in_turn = False
            self.session.changed(None)

    async def rehearse(self, context: CallContext) -> Briefed:
        """What the opened agent would send in another conversation."""
        return await self._agent.rehearse(context)

    def _ends_run(self, reply: ev.Replied) -> bool:
        calls = [self.timeline.calls[each.id] for each in reply.tool_calls]
        final = next((each for each in calls if each.finished and each.finished.final), None)
        if final and self.catalog.agent:
            self.session.note(f"{self.catalog.agent} ends its run with the result of {final.tool}.")
        return bool(final and self.catalog.agent)

    async def _step(self, requires_call: bool) -> ev.Replied:
        tools = await self._agent.brief()
        if not self.config.model:
            raise UsageError(
                f"{self.catalog.agent} names no model that LiteLLM is known to have. Give one with --model."
            )
        self.session.record_tools(tools.values(), [name for name in self.session.timeline.tools if name not in tools])
        step = self.session.append(ev.Requested(id=new_id("step"), requires_call=requires_call))
        assert isinstance(step, Step)
        self._request = asyncio.create_task(stream_reply(self.models, self.session, step, self.settings))
        try:
            await self._request
        except asyncio.CancelledError:
            if not self.runner.stopping:
                raise
        if step.reply is None:  # stopped before the request began
            self.session.append(ev.Replied(id=step.id, finish_reason="stopped"))
        assert step.reply
        await self._complete([self._propose_for(step, asked) for asked in step.reply.tool_calls])
        return step.reply

    async def _complete(self, runs: list[CallRun]) -> None:
        # All are validated before any is asked about, so that parallel calls are shown together.
        for run in runs:
            if not run.call.finished and not self.runner.stopping:
                await run.validate()
        if self.runner.stopping:
            self.stop()
        await asyncio.gather(*(run.complete() for run in runs))

    def _propose_for(self, step: Step, asked: ev.ToolCall) -> CallRun:
        assert step.reply
        arguments, refusal = None, None
        try:
            arguments = argument_text.from_model(asked, step.reply, self.settings)
        except Refused as error:
            refusal = error
        offered = {spec.name: spec for spec in history.offered(step.config, step.tools)}
        if asked.name not in offered:
            refusal = Refused.invalid("UnknownTool", Catalog(offered).unknown(asked.name))
        proposed = ev.CallProposed(id=asked.id, tool=asked.name, arguments=arguments, step=step.id, origin="chat")
        return self.runner.propose(proposed, refusal)

    def stop(self) -> None:
        """Stop the turn and every call. What has happened is kept, and every call gets its answer."""
        if self._request:
            self._request.cancel()
        self._agent.stop()
        self.runner.stop()

    async def close(self) -> None:
        await asyncio.gather(self.toolbox.close(), self.models.close())
        self.session.close()


def open_engine(
    settings: Settings,
    *,
    toolbox: Toolbox | None = None,
    saved: store.Saved | None = None,
    save: bool = True,
    approver: Approver = nobody,
    can_debug: bool = False,
    models: Models | None = None,
    source: ToolSource | None = None,
) -> Engine:
    """An engine. The caller sees to loading its tools.

    Args:
        toolbox: For a front end that began to load it early.
        saved: A session to continue.
        save: False keeps the session in memory alone.
        source: Where the tools are, in place of our own workers.
    """
    toolbox = toolbox or Toolbox(settings)
    runner = CallRunner(settings, source or toolbox, Session(settings, saved, save), approver, can_debug)
    engine = Engine(toolbox, runner, models or Models(settings))
    toolbox.tell_newcomers()
    return engine
