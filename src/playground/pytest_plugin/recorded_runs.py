"""A recorded run of a program as one pytest test."""

from __future__ import annotations

import asyncio
import shlex
from collections.abc import Iterator
from pathlib import Path

import pytest

from playground.errors import UsageError
from playground.program.saved_run import SUFFIX, SavedRun
from playground.text import short_path, visible


class RunFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        item = RunTest.from_parent(self, name=self.path.name.removesuffix(SUFFIX))
        item.add_marker("playground")
        yield item


class RunTest(pytest.Item):
    def runtest(self) -> None:
        flags = {"approve": self.config.getoption("playground_approve")}
        try:
            with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
                checked = runner.run(SavedRun(self.path).check(flags, self.config.getoption("playground_accept")))
        except UsageError as error:
            raise pytest.fail.Exception(visible(str(error)), pytrace=False) from None
        lines = checked.lines
        if checked.verdict == "differs":
            lines += [f"If the change is wanted: pytest --playground-accept {shlex.quote(short_path(str(self.path)))}"]
        if not checked.has_passed:
            pytest.fail(visible("\n".join(lines)), pytrace=False)
        self.user_properties.append((f"playground_{checked.verdict}", visible("\n  ".join(lines))))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
