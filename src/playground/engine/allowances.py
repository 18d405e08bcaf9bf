"""The narrowest flag or rule that would allow one call, for a refusal to name."""

from __future__ import annotations

import glob
import json
import re
import shlex
from typing import Any

from playground.engine import rules
from playground.engine.approval import UNWATCHED, Question
from playground.engine.runner import CallRunner
from playground.settings import SETTINGS_FILE, Rule
from playground.text import as_json

_LONGEST_VALUE = 400


def how_to_allow(question: Question, runner: CallRunner) -> list[str]:
    """Return sentences for the person who could not be asked."""
    call, policy = question.validated, runner.policy
    if not call.spec.runnable:
        return ["No flag can allow it: its definition has no function."]
    if misfit := policy.unenforceable(call):
        if call.spec.name == UNWATCHED:
            table = _toml({"action": "allow", "tool": UNWATCHED})
            return [f"{misfit} To let it pass, put this among the rules in {SETTINGS_FILE}: {table}"]
        return [f"{misfit} No flag can allow it until that rule is corrected."]
    takes = call.spec.input_schema.get("properties", {})
    values = {name: value for name, value in rules.judged(call).items() if name in takes or name in call.arguments}
    shown = runner.session.masker.scrub_for([call.spec.name], values) if call.spec.trace else {}
    tests = {name: _exactly(value) for name, value in values.items() if name in shown and shown[name] == value}
    name = glob.escape(call.spec.name)
    rule = Rule("allow", name, {key: each for key, each in tests.items() if _is_usable(key, each, values)})
    lines = [f"To allow only this call, add: --allow {shlex.quote(str(rule).removeprefix('allow '))}"]
    if not policy.insists(call):
        table = _toml({"action": "allow", "tool": name} | ({"arguments": rule.arguments} if rule.arguments else {}))
        lines.append(f"Or put this among the rules in {SETTINGS_FILE}: {table}")
    if left := [each for each in values if each not in rule.arguments]:
        lines.append(
            f"That leaves {', '.join(left)} open, as a rule cannot hold what is secret, long or an empty list."
        )
    return lines


def _exactly(value: Any) -> Any:
    """Text in a rule is a pattern, and TOML has no null."""
    if isinstance(value, dict):
        return {name: _exactly(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_exactly(each) for each in value]
    return glob.escape(value) if isinstance(value, str) else "null" if value is None else value


def _is_usable(name: str, test: Any, values: dict[str, Any]) -> bool:
    fits = rules.matches(Rule("allow", "*", {name: test}), "", values)
    return fits and len(as_json(test)) <= _LONGEST_VALUE and re.fullmatch(r"[^\s=]+", name) is not None


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        keys = {name: name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _toml(name) for name in value}
        return "{" + ", ".join(f"{keys[name]} = {_toml(each)}" for name, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value, ensure_ascii=False)
