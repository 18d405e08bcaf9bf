"""Keeping the findings, and their badge, in step with the tools."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from textual.content import Content

from playground.text import count
from playground.toolbox.catalog import Catalog
from playground.toolbox.checks.checker import Checker, tally
from playground.toolbox.checks.findings import Finding
from playground.tui.bars import clickable

if TYPE_CHECKING:
    from playground.tui.app import PlaygroundApp

_AFTER_RELOAD = 0.1  # the reload itself is drawn first
_WORK, _REST = 0.002, 0.004

_watches: WeakKeyDictionary[PlaygroundApp, Watch] = WeakKeyDictionary()


def watch_of(app: PlaygroundApp) -> Watch:
    """The app's one watch, which begins when it is first asked for."""
    if app not in _watches:
        _watches[app] = watch = Watch(app)
        app.start(watch.follow())
    return _watches[app]


class Watch:
    """`findings` is None until the first check has ended. Errors come first."""

    def __init__(self, app: PlaygroundApp) -> None:
        self.app = app
        self.findings: list[Finding] | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._checker = Checker(app.engine.settings)
        self._due = asyncio.Event()

    def check_again(self) -> None:
        self._checker = Checker(self.app.engine.settings)
        self._due.set()

    async def follow(self) -> None:
        toolbox = self.app.engine.toolbox
        toolbox.listeners.append(lambda change: self._due.set())
        try:
            while True:
                self._due.clear()
                if (findings := await self._check(toolbox.catalog)) is not None:
                    self.findings = sorted(findings, key=lambda each: each.severity != "error")
                    self.app.main.header.set_badge("check", _badge(findings))
                    self.on_change()
                await self._due.wait()
                await asyncio.sleep(_AFTER_RELOAD)
        finally:
            del _watches[self.app]

    async def _check(self, catalog: Catalog) -> list[Finding] | None:
        """In short bursts: a thread would hold the GIL against every key. None if the tools changed meanwhile."""
        findings, began = [], time.perf_counter()
        for found in self._checker.in_steps(catalog):
            findings += found
            if time.perf_counter() - began > _WORK:
                await asyncio.sleep(_REST)
                began = time.perf_counter()
                if self._due.is_set():
                    return None
        return findings


def _badge(findings: list[Finding]) -> Content | None:
    # The header counts load problems already.
    errors, warnings = tally([each for each in findings if each.rule != "load-problem"])
    parts = [Content.styled(f"✗ {count(errors, 'error')}", "$error")] * bool(errors)
    parts += [Content.styled(f"! {count(warnings, 'warning')}", "$warning")] * bool(warnings)
    return clickable(Content(" ").join(parts), "screen.run('check.findings')") if parts else None
