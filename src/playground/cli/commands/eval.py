"""Measure how often models choose the right tool and arguments."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from playground.cli import options
from playground.cli.startup import start_worker, tell_problems
from playground.cli.streams import say, say_json, tell
from playground.errors import UsageError
from playground.settings import Settings
from playground.toolbox.launch import WorkerChild

if TYPE_CHECKING:
    from playground.engine.engine import Engine
    from playground.evals.evaluation import Evaluation
    from playground.evals.saved_runs import EvalRun
    from playground.evals.suite import Suite
    from playground.models.local.starter import Progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="the prompts or programs, and what each should lead to, in YAML")
    group = parser.add_argument_group("model")
    group.add_argument("--model", dest="models", action="append", metavar="MODEL", help="repeatable, to compare models")
    group.add_argument("--api-base", metavar="URL", help="the address of the models' server")
    group.add_argument("--system", metavar="TEXT", help="the system prompt")
    group.add_argument("--temperature", type=float, metavar="T")
    group = parser.add_argument_group("eval")
    group.add_argument("--repeats", type=int, metavar="N", help="requests for each case and model (default: 1)")
    group.add_argument("--concurrency", dest="eval_concurrency", type=int, metavar="N", help="at once (default: 4)")
    group.add_argument("--threshold", type=float, metavar="RATE", help="exit 1 below this pass rate, such as 0.9")
    group.add_argument(
        "--allow-failures",
        type=int,
        default=0,
        metavar="N",
        help="provider failures that a model may have (default: 0)",
    )
    group.add_argument("--compare", metavar="RUN", help="a saved run or --json output (default: this file's last run)")
    group.add_argument("--run", action="store_true", help="also run each right call, and judge its outcome")
    options.approve(parser)
    options.tools(parser)
    options.sessions(parser)
    options.json_output(parser)


def run(args: Namespace, settings: Settings) -> int:
    if args.repeats is not None and args.repeats < 1:
        raise UsageError(f"--repeats must be a whole number above zero, not {args.repeats}.")
    if args.threshold is not None and not 0 <= args.threshold <= 1:
        raise UsageError(f"--threshold must be between 0 and 1, such as 0.9, not {args.threshold:g}.")
    if args.allow_failures < 0:
        raise UsageError(f"--allow-failures must not be negative, as {args.allow_failures} is.")
    import asyncio

    from playground.evals.suite import Suite

    suite = Suite.read(Path(args.file))
    return asyncio.run(_evaluate(args, settings, suite, start_worker(settings) if suite.prompts else None))


async def _evaluate(args: Namespace, settings: Settings, suite: Suite, worker: WorkerChild | None) -> int:
    from playground.cli.terminal_approver import ask_at_terminal
    from playground.cli.terminal_engine import engine_at_terminal
    from playground.evals import saved_runs, scores
    from playground.evals.evaluation import Evaluation, brief_cases
    from playground.models.local import starter
    from playground.program.eval_cases import ProgramTrials

    async with engine_at_terminal(settings, worker, save=args.run, interactive=args.run) as engine:
        tell_problems(engine.catalog)
        briefed = await brief_cases(engine, suite)
        evaluation = Evaluation(
            engine, suite, args.models, args.repeats, args.run, briefed, ProgramTrials(settings, ask_at_terminal)
        )
        run = evaluation.run
        engine.models.local.may_download |= starter.NAME in (args.models or [])  # as `--model local` does elsewhere
        if args.compare in (None, "last"):
            earlier = saved_runs.before(run, settings)
        else:
            earlier = Path(args.compare), saved_runs.read(Path(args.compare))
        runs_tools = args.run or any(case.is_program for case in run.cases)
        await _perform(evaluation, engine, asks=runs_tools and settings.approve == "ask")
    threshold = suite.contents.threshold if args.threshold is None else args.threshold
    reasons = scores.shortfalls(run, threshold, args.allow_failures)
    if args.json:
        _print_json(run, earlier, reasons)
    else:
        _print_report(run, earlier)
    try:
        if run.trials:
            tell(f"Saved as {saved_runs.save(run, settings)}")
    except UsageError as error:
        tell(str(error))
    for reason in reasons:
        tell(reason)
    return 1 if reasons else 0


async def _perform(evaluation: Evaluation, engine: Engine, asks: bool) -> None:
    """Until the end, or Ctrl-C. The bar would draw over an approval's question, so with those there is none."""
    import asyncio
    import signal

    from rich import progress
    from rich.console import Console

    console, loop = Console(stderr=True), asyncio.get_running_loop()
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn(), "{task.description}"
    bar = progress.Progress(*columns, console=console, transient=True, disable=asks or not console.is_terminal)
    row = bar.add_task("", total=evaluation.run.planned)
    work = asyncio.create_task(evaluation.perform(engine.settings.eval_concurrency, lambda trial: bar.advance(row)))

    def give_way(stage: Progress | None) -> None:
        """A local model's download has a bar of its own."""
        if stage:
            bar.stop()
        show_download(stage)
        if not stage and not work.done():
            bar.start()

    show_download, engine.models.local.on_download = engine.models.local.on_download, give_way

    engine.models.local.on_reading = lambda status: bar.update(row, description=status or "")

    def interrupt() -> None:
        loop.remove_signal_handler(signal.SIGINT)
        engine.stop()
        work.cancel()

    loop.add_signal_handler(signal.SIGINT, interrupt)
    with bar:
        await asyncio.wait([work])
    if not work.cancelled():
        work.result()


def _print_json(run: EvalRun, earlier: tuple[Path, EvalRun] | None, reasons: list[str]) -> None:
    from playground.evals import scores

    compared = earlier and {
        "run": str(earlier[0]),
        "changed": scores.changes(earlier[1], run),
        "models": [each.record() for each in scores.compare(earlier[1], run)],
    }
    head = {"ok": not reasons, "complete": run.complete, "reasons": reasons}
    summary = [scores.Score(run, model).record() for model in run.models]
    say_json(head | {"summary": summary, "comparison": compared} | run.as_data())


def _print_report(run: EvalRun, earlier: tuple[Path, EvalRun] | None) -> None:
    from playground.evals import report

    say("\n".join(report.summary(run)))
    for heading, lines in report.sections(run, earlier).items():
        say("\n  ".join([f"\n{heading}", *lines]))
