"""A measured figure, and ways to take one."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Figure:
    """With a reference, `aim` is the highest ratio to it. Without one it is the highest value."""

    work: str
    ours: float
    unit: str
    aim: float
    reference: float | None = None
    reference_name: str = ""

    @property
    def met(self) -> bool:
        return self.ours / (self.reference or 1) <= self.aim

    def __str__(self) -> str:
        def shown(value: float) -> str:
            return f"{value:,.0f} {self.unit}" if value >= 100 else f"{value:.3g} {self.unit}"

        against = ["", "", shown(self.aim)]
        if self.reference:
            against = [
                f"{self.reference_name}: {shown(self.reference)}",
                f"{self.ours / self.reference:.2f}x",
                f"{self.aim:g}x",
            ]
        return f"| {' | '.join([self.work, shown(self.ours), *against, 'yes' if self.met else '**no**'])} |"


def timed(work: Callable[[], object]) -> float:
    """In milliseconds."""
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def medians(runs: int, *measures: Callable[[], float]) -> list[float]:
    """The measures take turns, so that a change in the machine's load falls on all. The first round warms up."""
    rounds = [[measure() for measure in measures] for _ in range(runs + 1)]
    return [statistics.median(each) for each in zip(*rounds[1:], strict=True)]
