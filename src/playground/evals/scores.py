"""A run's trials added up for each model, and set against an earlier run's."""

from __future__ import annotations

import statistics
from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal, get_args

from playground.analysis.diagnosis import Kind
from playground.analysis.tool_statistics import p95
from playground.evals.confidence import Rate, difference_interval, p_value, pooled
from playground.evals.judge import names
from playground.evals.saved_runs import EvalRun, Verdict
from playground.sessions.timeline import Totals

SIGNIFICANT = 0.05
NEGLIGIBLE = 0.05


def by_case(run: EvalRun, model: str) -> dict[int, Rate]:
    totals, passes = Counter[int](), Counter[int]()
    for trial in run.judged(model):
        totals[trial.case] += 1
        passes[trial.case] += trial.verdict == "pass"
    return {case: Rate(passes[case], totals[case]) for case in sorted(totals)}


class Score:
    def __init__(self, run: EvalRun, model: str) -> None:
        trials, judged = [each for each in run.trials if each.model == model], run.judged(model)
        self.model = model
        self.verdicts = Counter(trial.verdict for trial in trials)
        self.diagnoses = Counter(trial.diagnosis for trial in trials)
        self.rate = Rate(self.verdicts["pass"], len(judged))
        self.confusions = Counter(
            (names(run.cases[trial.case].tools), names([call.tool for call in trial.calls]))
            for trial in judged
            if trial.verdict == "wrong_tool" and not run.cases[trial.case].is_program
        )
        latencies = sorted(trial.latency_ms for trial in judged)
        self.median_ms = statistics.median(latencies) if latencies else None
        self.p95_ms = p95(latencies)
        self.totals = Totals()
        for trial in trials:
            self.totals = self.totals.plus(trial.usage)

    def record(self) -> dict[str, Any]:
        rate, totals = self.rate, self.totals
        return {
            "model": self.model,
            "passed": rate.passed,
            "judged": rate.total,
            "pass_rate": rate.value if rate.total else None,
            "interval": rate.interval if rate.total else None,
            "verdicts": {verdict: self.verdicts[verdict] for verdict in get_args(Verdict)},
            "diagnoses": {kind: self.diagnoses[kind] for kind in get_args(Kind)},
            "confusions": [
                {"expected": expected, "chosen": chosen, "count": times}
                for (expected, chosen), times in self.confusions.most_common()
            ],
            "latency_ms": {"median": self.median_ms, "p95": self.p95_ms},
            "input_tokens": totals.input_tokens,
            "output_tokens": totals.output_tokens,
            "cost": totals.cost if totals.priced else None,
        }


@dataclass(frozen=True)
class Comparison:
    """One model in two runs, on the cases that both judged. `cases` is keyed by the later run's numbers."""

    earlier_model: str
    model: str
    cases: dict[int, tuple[Rate, Rate]]

    @property
    def before(self) -> Rate:
        return pooled(old for old, _ in self.cases.values())

    @property
    def after(self) -> Rate:
        return pooled(new for _, new in self.cases.values())

    @property
    def p(self) -> float:
        return p_value(self.cases.values())

    @property
    def verdict(self) -> Literal["better", "worse", "no real difference", "too few runs to tell"]:
        if self.p < SIGNIFICANT:
            # Case by case, as the test is: with unequal repeats the pooled rates can point the other way.
            gain = sum(new.passed - new.total * pooled([old, new]).value for old, new in self.cases.values())
            return "better" if gain > 0 else "worse"
        low, high = difference_interval(self.before, self.after)
        return "no real difference" if max(-low, high) <= NEGLIGIBLE else "too few runs to tell"

    def record(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "earlier_model": self.earlier_model,
            "cases": len(self.cases),
            "before": self.before._asdict(),
            "after": self.after._asdict(),
            "p_value": self.p,
            "verdict": self.verdict,
        }


def compare(earlier: EvalRun, run: EvalRun) -> list[Comparison]:
    """Each model with itself; or two runs of one model each, whatever their names."""
    alone = len(earlier.models) == len(run.models) == 1
    comparisons = []
    for model in run.models:
        old_model = earlier.models[0] if alone else model
        old, new = _by_key(earlier, old_model), _by_key(run, model)
        if shared := {number: (old[key][1], rate) for key, (number, rate) in new.items() if key in old}:
            comparisons.append(Comparison(old_model, model, shared))
    return comparisons


def _by_key(run: EvalRun, model: str) -> dict[str, tuple[int, Rate]]:
    """A case that stands twice in a file is one case with more trials."""
    rates: dict[str, tuple[int, Rate]] = {}
    for number, rate in by_case(run, model).items():
        first, so_far = rates.get(run.cases[number].key, (number, Rate(0, 0)))
        rates[run.cases[number].key] = first, pooled([so_far, rate])
    return rates


def changes(earlier: EvalRun, run: EvalRun) -> list[str]:
    """What the model was given differently."""
    tools = {**earlier.definitions, **run.definitions}
    changed = [name for name in tools if earlier.definitions.get(name) != run.definitions.get(name)]
    others = {"the system prompt": earlier.system != run.system, "temperature": earlier.temperature != run.temperature}
    return changed + [name for name, differs in others.items() if differs]


def shortfalls(run: EvalRun, threshold: float | None, allowed_failures: int = 0) -> list[str]:
    """Why the run does not pass. Empty if it does."""
    reasons = [] if run.complete else [f"Stopped after {len(run.trials):,} of {run.planned:,} requests."]
    for score in (Score(run, model) for model in run.models):
        apart = score.verdicts["provider_failure"] + score.verdicts["not_judged"]
        if apart > allowed_failures or (apart and not score.rate.total):
            reasons.append(f"{score.model}: {apart:,} of {apart + score.rate.total:,} requests could not be judged.")
        if threshold is not None and score.rate.total and score.rate.value < threshold:
            reasons.append(f"{score.model}: {score.rate.value:.1%} is below the threshold of {threshold:.1%}.")
    return reasons
