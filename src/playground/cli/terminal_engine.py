"""An engine for a command that runs tools."""

from __future__ import annotations

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator
from pathlib import Path

from playground.cli import terminal_approver
from playground.cli.download_bar import DownloadBar
from playground.cli.startup import require_targets
from playground.cli.streams import has_keyboard, tell
from playground.engine.engine import Engine, open_engine
from playground.sessions import store
from playground.settings import Settings
from playground.toolbox.launch import WorkerChild
from playground.toolbox.toolbox import Toolbox


@contextlib.asynccontextmanager
async def engine_at_terminal(
    settings: Settings,
    worker: WorkerChild | None,
    resume: str | None = None,
    *,
    save: bool = True,
    interactive: bool = True,
    chat: bool = False,
) -> AsyncIterator[Engine]:
    """Ctrl-C stops what is running and keeps the session; a second one ends the command at once.

    Without a `worker`, no tools are loaded.
    """
    saved = store.read(store.locate(resume, Path(settings.sessions))) if resume else None
    interactive = interactive and has_keyboard()
    engine = open_engine(settings, toolbox=Toolbox(settings, worker), saved=saved, save=save, can_debug=interactive)
    engine.session.on_warning = tell
    for notice in engine.session.notices:
        tell(notice)
    terminal_approver.ask_at_terminal(engine.runner, interactive)
    engine.models.local.on_download = DownloadBar()
    loop = asyncio.get_running_loop()

    def interrupt() -> None:
        loop.remove_signal_handler(signal.SIGINT)
        engine.stop()

    try:
        if chat and engine.config.model:
            engine.models.start()
        if worker:
            require_targets(await engine.toolbox.load(), settings)
            for message in engine.runner.misfit_rules():
                tell(message)
        loop.add_signal_handler(signal.SIGINT, interrupt)
        yield engine
    finally:
        await engine.close()
