"""Records of tool runs and of the steps inside them."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from playground.authoring.values import to_json


@dataclass
class Run:
    """One run of a tool, or one `span`. Times are seconds since the epoch; masked values are replaced."""

    name: str
    kind: str
    start: float
    end: float | None = None
    input: Any = None
    output: Any = None
    error: str | None = None
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    parent: str | None = None
    traced: bool = True
    """False in and under a tool with `trace=False`, where no value is kept."""

    @property
    def duration(self) -> float | None:
        """In seconds; None while it runs."""
        return None if self.end is None else self.end - self.start


class Recorder:
    """Masking is imported with the first recorder, as loading tools needs none."""

    def __init__(self) -> None:
        from playground.masking.secrets import Secrets

        self.runs: list[Run] = []
        self.secrets: set[str] = set()
        """The masked values that are worth looking for outside their own run."""
        self.known = Secrets()

    def learn(self, data: Any, fields: Collection[str]) -> list[str]:
        """Returns the values to look for in the run that `data` is of."""
        from playground.masking.secrets import hidden_in

        hidden = list(hidden_in(data, fields))
        # The host cannot learn an inner tool's short PIN for that call alone: it sees the run only when masked.
        far = [each.text for each in hidden if each.everywhere or (each.named_secret and len(each.text) > 2)]
        self.secrets.update(far)
        self.known.add(far)
        return [each.text for each in hidden if each.in_its_call]


recorders: ContextVar[tuple[Recorder, ...]] = ContextVar("recorders", default=())
current_run: ContextVar[Run | None] = ContextVar("current_run", default=None)
other_current_runs: list[Callable[[], Run | None]] = []
"""Ways to find the open run of another tracing library, such as OpenTelemetry."""


def innermost_run() -> Run | None:
    """Of the runs that are open here, the one that began last."""
    open_runs = [current_run.get(), *(find() for find in other_current_runs)]
    return max(filter(None, open_runs), key=lambda run: run.start, default=None)


@contextlib.contextmanager
def recording() -> Iterator[Recorder]:
    recorder = Recorder()
    token = recorders.set((*recorders.get(), recorder))
    try:
        yield recorder
    finally:
        recorders.reset(token)


@contextlib.contextmanager
def record_runs() -> Iterator[list[Run]]:
    """Collect every tool run and span that starts inside the block, in order."""
    with recording() as recorder:
        yield recorder.runs


def span(name: str, **attributes: Any) -> contextlib.AbstractContextManager[Run]:
    """Mark a step inside a tool. It appears under the call in the trace."""
    return observed(name, "span", attributes or None)


@contextlib.contextmanager
def observed(name: str, kind: str, given: Any, mask: Collection[str] = (), trace: bool = True) -> Iterator[Run]:
    """Record the block as a run. The block sets `output`; it is masked on the way out."""
    parent = innermost_run()
    trace = trace and (parent is None or parent.traced)
    run = Run(name, kind, time.time(), parent=parent.id if parent else None, traced=trace)
    listening = recorders.get()
    if not listening:
        yield run
        return
    from playground.masking.secrets import Secrets, field_key

    fields = set(map(field_key, mask))
    run.input = _snapshot(given)
    own: list[str] = []
    for recorder in listening:
        recorder.runs.append(run)
        own += recorder.learn(run.input, fields)
    token = current_run.set(run)
    try:
        yield run
    except BaseException as error:
        run.error = f"{type(error).__name__}: {error}" if trace else type(error).__name__
        raise
    finally:
        run.end = time.time()
        current_run.reset(token)
        output = _snapshot(run.output)
        for recorder in listening:
            own += recorder.learn(output, fields)
        secrets = Secrets(own, beside=listening[0].known)
        run.input, run.output = secrets.scrub([run.input, output], fields) if trace else (None, None)
        run.error = secrets.scrub(run.error, fields)


def _snapshot(value: Any) -> Any:
    return to_json(value, reveal_secrets=True, consume=False)
