"""Driving the real app in tests."""

import contextlib

from textual import events

from playground.program.launch import Launch
from playground.settings import Settings
from playground.tui.launch_app import LaunchApp
from playground.tui.program.program_app import ProgramApp
from support import until


class User:
    """Presses keys and reads the screen."""

    def __init__(self, app, pilot):
        self.app, self.pilot, self.main, self.engine = app, pilot, app.main, app.engine
        self.press = pilot.press

    @property
    def screen(self):
        """The text that is on the screen now, a line a row."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def calls(self):
        return list(self.engine.timeline.calls.values())

    async def sees(self, text):
        try:
            await until(lambda: text in self.screen, every=0.04)  # each look draws the whole screen
        except TimeoutError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen}") from None

    async def clicks(self, text, times=1):
        await self.sees(text)
        y, row = next((y, row) for y, row in enumerate(self.screen.split("\n")) if text in row)
        await self.pilot.click(offset=(row.index(text) + 1, y), times=times)

    async def types(self, text):
        """Pasted, which is much quicker than a key at a time."""
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def says(self, text):
        self.main.go_to(self.main.prompt.box)
        await self.types(text)
        await self.press("enter")

    async def decides(self, *keys):
        await until(lambda: self.main.approvals.ready)
        await self.press(*keys)
        if self.main.approvals.typing.keys:  # or it would count only after a pause
            await self.press("enter")

    async def gets_dialog(self):
        await until(lambda: self.app.screen is not self.main and self.app.screen.focused)
        await self.pilot.pause()
        return self.app.screen

    async def waits_for_stillness(self):
        """Until nothing is left to draw."""
        before = None
        while before != (before := self.screen):
            self.main.sync()
            await self.pilot.pause(0.1)

    async def runs(self, title):
        """A command from the palette."""
        await self.press("ctrl+p")
        await self.gets_dialog()
        await self.types(title)
        options = self.app.screen.query_one("CommandList")
        await until(lambda: options.option_count and title in options.get_option_at_index(0).hit.text)
        palette = self.app.screen
        await self.press("enter")
        await until(lambda: palette not in self.app.screen_stack)

    async def waits(self, calls=0):
        """Until nothing runs, at least this many calls were made, and the screen shows it."""
        await until(lambda: len(self.calls) >= calls and not (self.engine.in_turn or self.engine.runner.running))
        self.main.sync()
        await self.pilot.pause()


@contextlib.asynccontextmanager
async def driving(engine, size=(140, 44)):
    """Run the app on an engine from the `start` fixture, whose model process outlives it. Any fault fails the test."""
    app = LaunchApp(engine.toolbox, lambda: engine)
    engine.close = engine.toolbox.close
    engine.toolbox.loader.keep_spare = lambda: None  # it only makes a reload quicker, and costs each test a process
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            await until(lambda: engine.toolbox.live)
            await pilot.pause()
            yield User(app, pilot)
    finally:  # the app survives its faults, so one may be why the test failed
        assert not app.faults, "\n".join(app.faults.values())


@contextlib.asynccontextmanager
async def running(command, **options):
    """The app on a program, as under `playground run`."""
    app = ProgramApp(Settings(**options), Launch(command, captured=True, fed=True, terminal=True))
    async with app.run_test(size=(140, 50), notifications=True) as pilot:
        try:
            yield User(app, pilot)
        finally:
            await app.stop_work()
    assert not app.faults, "\n".join(app.faults.values())
