"""Running an eval in the app, and reading its results."""

from __future__ import annotations

import asyncio
import time
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.strip import Strip

from playground.errors import UsageError
from playground.evals import report, saved_runs
from playground.evals.judge import names
from playground.evals.saved_runs import SET_APART, EvalRun, Trial
from playground.evals.scores import Score, compare
from playground.evals.suite import Suite
from playground.text import duration, one_line
from playground.tui.theme import BOLD, Palette
from playground.tui.widgets.dialogs import ChoiceDialog, Dialog, PageDialog
from playground.tui.widgets.lines import DrawingView
from playground.tui.widgets.page import Page
from playground.tui.widgets.rows import Rows
from playground.tui.widgets.styled_text import plain, row
from playground.tui.workbench import Workbench

_RUNS_OFFERED = 8
_FRAME = 0.2
_REPORT_LINES = 300
_BAR = 24


async def choose_eval(ui: Workbench) -> None:
    folder = Path(ui.settings.evals)
    files = sorted(each for each in folder.rglob("*.y*ml") if ".case." not in each.name)
    choices = {str(each): ("Run", one_line(str(each))) for each in files}
    choices |= {str(each): ("Open", one_line(each.stem)) for each in saved_runs.saved(ui.settings)[:_RUNS_OFFERED]}
    if not choices:
        raise UsageError(f"There is no eval in {folder}. Select a prompt or its call, and press E to begin one.")
    if not (chosen := await ui.ask(ChoiceDialog("Evals", choices))):
        return
    if Path(chosen) not in files:
        run = saved_runs.read(Path(chosen))
        await ui.ask(ResultsDialog(run, saved_runs.before(run, ui.settings)))
        return
    evaluation = await ui.prepare_eval(Suite.read(Path(chosen)))
    run = evaluation.run
    work = asyncio.create_task(evaluation.perform(ui.settings.eval_concurrency))
    try:
        ui.start(ui.ask(ResultsDialog(run, saved_runs.before(run, ui.settings), work)))
        await asyncio.wait([work])
    finally:  # what is done is kept, also when the app is closed
        work.cancel()
        if run.trials:
            saved_runs.save(run, ui.settings)
    if not work.cancelled():
        work.result()


class ResultsDialog(Dialog[None]):
    """A row a request, with the failures first once the run has ended. While `work` goes on, Esc stops it."""

    DEFAULT_CSS = """
    ResultsDialog DrawingView { height: auto; max-height: 45%; }
    ResultsDialog Rows { height: 1fr; }
    """
    hints = {"enter": "request and reply", "r": "report"}
    AUTO_FOCUS = "Rows"
    BINDINGS = [Binding("r", "report", "The whole report")]

    def __init__(
        self, run: EvalRun, earlier: tuple[Path, EvalRun] | None, work: asyncio.Task[None] | None = None
    ) -> None:
        super().__init__(f"Eval: {one_line(run.file, 60)}", large=True)
        self._run, self._earlier, self._work = run, earlier, work
        self._head = DrawingView(self._draw_head)
        self._rows = Rows(self._row)
        self._drawn: tuple[int, bool] | None = None
        self._browsed = False

    @property
    def _going(self) -> bool:
        return self._work is not None and not self._work.done()

    def body(self) -> ComposeResult:
        yield self._head
        yield self._rows

    def on_mount(self) -> None:
        self._catch_up()
        if self._work:
            self.set_interval(_FRAME, self._catch_up)

    def _catch_up(self) -> None:
        if self._drawn == (state := (len(self._run.trials), self._going)):
            return
        self._drawn, trials = state, list(self._run.trials)
        if not self._going:
            trials.sort(key=lambda each: (each.verdict == "pass", each.case, each.model, each.repeat))
        self._rows.show(trials, follow_item=self._browsed)
        self._head.redraw()

    def _draw_head(self, width: int, colours: Palette) -> list[Strip]:
        page, run = Page(width, colours), self._run
        done = f"{len(run.trials):,} of {run.planned:,} requests"
        if self._going:
            filled = _BAR * len(run.trials) // run.planned
            bar = ("━" * filled, colours.primary), ("─" * (_BAR - filled), colours.faint)
            page.add(Text.assemble(*bar, f" {done} · esc stops here"))
        elif not run.complete:
            page.say(f"Stopped after {done}.", colours.warning)
        for score in (Score(run, model) for model in run.models):
            apart = sum(score.verdicts[verdict] for verdict in SET_APART)
            left_out = plain(f" · {apart:,} left out" if apart else "", colours.warning)
            page.add(Text.assemble(plain(score.model, BOLD), f"  {report.rate_text(score)}", left_out))
        if self._earlier and not self._going:
            when = time.strftime("%d %b %H:%M", time.localtime(self._earlier[1].started))
            for each in compare(self._earlier[1], run):
                style = {"better": colours.success, "worse": colours.error}.get(each.verdict, colours.muted)
                page.say(f"Since {when}, {report.change(each)}", style)
        return [*page.strips, Strip([])]

    def _row(self, trial: Trial, width: int, colours: Palette) -> Strip:
        sign, style = ("✓", colours.success) if trial.verdict == "pass" else ("✗", colours.error)
        if trial.verdict in SET_APART:
            sign, style = "?", colours.warning
        chosen = "" if trial.verdict == "provider_failure" else names([call.tool for call in trial.calls])
        facts = [one_line(chosen, 24), *([one_line(trial.model, 24)] if len(self._run.models) > 1 else [])]
        facts += [f"{duration(trial.latency_ms):>8}"] if width > 90 else []
        verdict = (f"{sign} {trial.verdict.replace('_', ' '):<18}", style)
        left = Text.assemble(verdict, plain(report.title(self._run.cases[trial.case], 120)))
        return row(left, plain("  ".join(facts), colours.muted), width, colours)

    def on_rows_moved(self) -> None:
        self._browsed = True

    def on_rows_opened(self) -> None:
        if trial := self._rows.chosen:
            case = self._run.cases[trial.case]
            title = f"{one_line(self._run.file, 40)}:{case.line} · {one_line(trial.model, 40)} · repeat {trial.repeat}"
            self._open_page(title, report.exchange(self._run, trial))

    def action_report(self) -> None:
        sections = {"Summary": report.summary(self._run)} | report.sections(self._run, self._earlier)
        self._open_page("Report", [(title, "\n".join(lines[:_REPORT_LINES])) for title, lines in sections.items()])

    def _open_page(self, title: str, sections: list[tuple[str, str]]) -> None:
        def draw(width: int, colours: Palette) -> list[Strip]:
            page = Page(width, colours)
            for heading, text in sections:
                page.heading(one_line(heading, width - 2))
                page.say(text)
            return page.strips

        self.app.push_screen(PageDialog(title, draw))

    def action_cancel(self) -> None:
        if self._work and self._going:
            self._work.cancel()
        else:
            super().action_cancel()
