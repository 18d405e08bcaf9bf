"""Keeping the findings, and their badge, in step with the tools."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from weakref import WeakKeyDictionary

from textual.content import Content

from playground.checks.checker import Checker, tally
from playground.checks.findings import Finding
from playground.text import count
from playground.toolbox.catalog import Catalog
from playground.tui.widgets.bars import clickable
from playground.tui.workbench import Workbench

_AFTER_RELOAD = 0.1  # the reload itself is drawn first
_WORK, _REST = 0.002, 0.004

_watches: WeakKeyDictionary[Workbench, FindingsWatcher] = WeakKeyDictionary()


def watch_of(ui: Workbench) -> FindingsWatcher:
    """The app's one watch, which begins when it is first asked for."""
    if ui not in _watches:
        _watches[ui] = watch = FindingsWatcher(ui)
        ui.start(watch.follow())
    return _watches[ui]


class FindingsWatcher:
    """`findings` is None until the first check has ended. Errors come first."""

    def __init__(self, ui: Workbench) -> None:
        self.ui = ui
        self.findings: list[Finding] | None = None
        self.on_change: Callable[[], None] = lambda: None
        self._settings = ui.settings
        self._checker = Checker(self._settings)
        self._due = asyncio.Event()

    def ignore(self, entry: str) -> None:
        self._settings = self._settings._replace(check_ignore=[*self._settings.check_ignore, entry])
        self._checker = Checker(self._settings)
        self._due.set()

    async def follow(self) -> None:
        self.ui.on_reload(lambda change: self._due.set())
        try:
            while True:
                self._due.clear()
                if (findings := await self._check(self.ui.catalog)) is not None:
                    self.findings = sorted(findings, key=lambda each: each.severity != "error")
                    self.ui.set_badge("check", _badge(findings))
                    self.on_change()
                await self._due.wait()
                await asyncio.sleep(_AFTER_RELOAD)
        finally:
            del _watches[self.ui]

    async def _check(self, catalog: Catalog) -> list[Finding] | None:
        """In short bursts: a thread would hold the GIL against every key. None if the tools changed meanwhile."""
        declarations = await self.ui.models.as_gemini(await asyncio.to_thread(self._checker.to_convert, catalog))
        findings, began = [], time.perf_counter()
        for found in self._checker.in_steps(catalog, declarations):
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
