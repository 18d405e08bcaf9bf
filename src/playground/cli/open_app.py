"""Debug LLM agents and their tools. With no command, this opens the app on the tools in PATH."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from playground.cli import options
from playground.cli.startup import start_worker
from playground.cli.streams import has_keyboard, tell
from playground.errors import UsageError
from playground.gc_pause import freeze_after_long_pauses, gc_paused
from playground.ipc import posix
from playground.settings import Settings
from playground.toolbox import launch

if TYPE_CHECKING:
    from playground.engine.engine import Engine
    from playground.sessions.store import Saved
    from playground.toolbox.toolbox import Toolbox
    from playground.tui.app import PlaygroundApp


def add_arguments(parser: ArgumentParser) -> None:
    options.tools_path(parser)
    options.tools(parser)
    options.chat(parser)


def run(args: Namespace, settings: Settings) -> int:
    if not has_keyboard():
        raise UsageError("The app needs a terminal. For scripts there are commands: see `playground --help`.")
    # With no ./tools the app still opens: it can show sessions, and it notices the folder when it appears.
    worker = start_worker(settings) if "tools" in settings.flags else launch.start_loading(settings)

    def make_app() -> PlaygroundApp:
        from playground.toolbox.toolbox import Toolbox
        from playground.tui.launch_app import LaunchApp

        toolbox, saved = Toolbox(settings, worker), _resumed(args.resume, settings) if args.resume else None
        return LaunchApp(toolbox, lambda: _engine(toolbox, saved))

    return show(make_app)


def _resumed(name: str, settings: Settings) -> Saved:
    from playground.sessions import store

    return store.read(store.locate(name, Path(settings.sessions)))


def _engine(toolbox: Toolbox, saved: Saved | None) -> Engine:
    from playground.engine.engine import open_engine

    return open_engine(toolbox.settings, toolbox=toolbox, saved=saved, can_debug=True)


def show(make_app: Callable[[], PlaygroundApp], resumable: bool = True) -> int:
    with gc_paused():
        app = make_app()
    freeze_after_long_pauses()
    sys.setswitchinterval(0.0005)  # a frame makes dozens of system calls, and waits this long for a thread after each
    with posix.terminal_restored_if_killed():
        app.run()
    engine = app.engine
    if engine.session.is_saved:
        tell(f"Saved. To {'go on' if resumable else 'look at it again'}: playground --resume {engine.timeline.id}")
    elif engine.session.has_begun:
        tell(f"The session could not be saved to {engine.session.path}.")
    return app.return_code or 0
