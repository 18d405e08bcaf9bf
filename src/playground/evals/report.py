"""A run in words, for the command line and the app alike."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from playground.analysis import diagnosis
from playground.evals.saved_runs import OWN_MODEL, SET_APART, CaseAsRun, EvalRun, Trial, Verdict
from playground.evals.scores import Comparison, Score, by_case, changes, compare
from playground.text import as_text, count, duration, one_line

LABELS: dict[Verdict, str] = {
    "pass": "passed",
    "wrong_tool": "wrong tool",
    "invalid_arguments": "invalid arguments",
    "wrong_arguments": "wrong arguments",
    "tool_failed": "tool failed",
    "too_many_calls": "too many calls",
    "wrong_output": "wrong output",
    "crashed": "crashed",
    "provider_failure": "provider failures",
    "not_judged": "not judged",
}
_ONLY_IF_SEEN = ("tool_failed", "too_many_calls", "wrong_output", "crashed", "not_judged")


def title(case: CaseAsRun, size: int = 70) -> str:
    return one_line(case.name or case.prompt, size)


def summary(run: EvalRun) -> list[str]:
    """A table with the models side by side."""
    scores = [Score(run, model) for model in run.models]
    rows = [["", *run.models], ["pass rate", *map(rate_text, scores)]]
    for verdict, label in LABELS.items():
        if verdict != "pass" and (verdict not in _ONLY_IF_SEEN or any(each.verdicts[verdict] for each in scores)):
            rows.append([label, *(f"{each.verdicts[verdict]:,}" for each in scores)])
    for kind, label in diagnosis.LABELS.items():
        if any(each.diagnoses[kind] for each in scores):
            rows.append([f"of all: {label}", *(f"{each.diagnoses[kind]:,}" for each in scores)])
    rows.append(["latency", *map(_latency, scores)])
    rows.append(["tokens and cost", *(str(each.totals) for each in scores)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def rate_text(score: Score) -> str:
    if not score.rate.total:
        return "nothing was judged"
    low, high = score.rate.interval
    return f"{score.rate.value:.0%} ({score.rate}; 95% CI {low:.0%} to {high:.0%})"


def _latency(score: Score) -> str:
    if score.median_ms is None or score.p95_ms is None:
        return "-"
    return f"median {duration(score.median_ms)}, p95 {duration(score.p95_ms)}"


def sections(run: EvalRun, earlier: tuple[Path, EvalRun] | None) -> dict[str, list[str]]:
    """What follows the summary, by heading."""
    found = {
        "Confused (expected → chosen)": confusions(run),
        "Failed": failures(run),
        "Left out of the pass rate": set_apart(run),
    }
    if earlier:
        found[f"Compared with {earlier[0]}"] = comparison(earlier[1], run)
    return {heading: lines for heading, lines in found.items() if lines}


def confusions(run: EvalRun) -> list[str]:
    return [
        f"{expected} → {chosen}  ×{times}{_of(run, model)}"
        for model in run.models
        for (expected, chosen), times in Score(run, model).confusions.most_common()
    ]


def failures(run: EvalRun) -> list[str]:
    """Each case that failed, with each way in which it did."""
    lines = []
    for model in run.models:
        ways: dict[int, Counter[str]] = {}
        for trial in run.judged(model):
            if trial.verdict != "pass":
                ways.setdefault(trial.case, Counter())[_way(trial)] += 1
        for number, rate in by_case(run, model).items():
            if number in ways:
                case = run.cases[number]
                lines.append(f"{run.file}:{case.line}  {title(case)}  passed {rate}{_of(run, model)}")
                lines += [f"  {way}  ×{times}" for way, times in ways[number].most_common()]
    return lines


def _way(trial: Trial) -> str:
    why = f" ({diagnosis.LABELS[trial.diagnosis]})" if trial.diagnosis else ""
    return f"{LABELS[trial.verdict]}: {one_line(trial.reason, 240 if trial.model == OWN_MODEL else 120)}{why}"


def set_apart(run: EvalRun) -> list[str]:
    causes = Counter((each.model, each.reason) for each in run.trials if each.verdict in SET_APART)
    return [f"{one_line(reason, 300)}  ×{times}{_of(run, model)}" for (model, reason), times in causes.most_common(10)]


def comparison(earlier: EvalRun, run: EvalRun) -> list[str]:
    if not (comparisons := compare(earlier, run)):
        return ["The two runs have no case and model in common."]
    lines = [f"Changed since: {one_line(', '.join(changes(earlier, run)), 300) or 'nothing that the model is sent'}."]
    for each in comparisons:
        lines.append(change(each))
        moved = {number: pair for number, pair in each.cases.items() if pair[0].value != pair[1].value}
        lines += [f"  {old} → {new}  {title(run.cases[number])}" for number, (old, new) in moved.items()]
    return lines


def change(compared: Comparison) -> str:
    before, after, p = compared.before, compared.after, compared.p
    who = " → ".join(dict.fromkeys([compared.earlier_model, compared.model]))
    return (
        f"{who}: {compared.verdict}. {before.value:.0%} ({before}) → {after.value:.0%} ({after}) "
        f"on {count(len(compared.cases), 'case')}, {'p < 0.001' if p < 0.001 else f'p = {p:.3f}'}."
    )


def exchange(run: EvalRun, trial: Trial) -> list[tuple[str, str]]:
    """One trial from the first message to the verdict, as headings with their texts."""
    case = run.cases[trial.case]
    parts = [] if case.is_program else [("System", run.system)]
    parts += [(role.capitalize(), text) for earlier in case.history for role, text in earlier.items()]
    headings = ("Program", "Output") if case.is_program else ("User", "Assistant")
    parts += zip(headings, [case.prompt, trial.text], strict=True)
    for call in trial.calls:
        parts.append((f"Call: {call.tool}", as_text(call.arguments, 2)))
        if call.status:
            parts.append((f"Outcome: {call.status}", as_text(call.result, 2)))
    verdict = ": ".join(filter(None, [trial.verdict.replace("_", " "), trial.reason]))
    verdict += f" ({diagnosis.LABELS[trial.diagnosis]})" if trial.diagnosis else ""
    return [(heading, text) for heading, text in [*parts, ("Expected", case.expected), ("Verdict", verdict)] if text]


def _of(run: EvalRun, model: str) -> str:
    return f"  ({model})" if len(run.models) > 1 else ""
