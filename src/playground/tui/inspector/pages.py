"""The inspector's pages for tools, problems, prompts, replies and notes."""

from __future__ import annotations

import inspect
import linecache
from typing import Any

from rich.table import Table
from rich.text import Text

from playground.analysis.differences import unified
from playground.analysis.request_changes import RequestChanges
from playground.authoring.schemas import follow
from playground.engine.approval import StandIn
from playground.ipc.definition import Problem, ToolSpec
from playground.sessions import context_use, history
from playground.sessions.entries import Note, Step
from playground.sessions.timeline import Totals
from playground.text import duration, one_line
from playground.tui.forms.shapes import facts, type_name
from playground.tui.inspector.request_details import changes_sections
from playground.tui.theme import BOLD
from playground.tui.widgets.page import Page
from playground.tui.widgets.styled_text import diff_text, plain

_SOURCE_LINES = 120
WHOLE = {"size": 20_000, "lines": 300}


def tool_page(page: Page, spec: ToolSpec, mock: StandIn | None) -> None:
    colours = page.colours
    page.say(spec.name, BOLD)
    traits = {
        spec.kind: True,
        "async": spec.is_async,
        "asks for approval": spec.requires_approval,
        f"timeout {spec.timeout} s": spec.timeout,
        "not traced": not spec.trace,
        f"masks {', '.join(spec.trace_mask)}": spec.trace_mask,
    }
    page.say(" · ".join([spec.source, *(trait for trait, holds in traits.items() if holds)]), colours.muted)
    if mock:
        page.say(f"Mock {mock.kind}: {one_line(mock.value)}", colours.warning)
    for note in spec.notes:
        page.say(f"! {note}", colours.warning)
    page.heading("Description")
    page.say(
        spec.description or "None. The model has only the name to go by.", "" if spec.description else colours.warning
    )
    page.section("Added to the system prompt", spec.prompt_context)
    page.heading("Parameters")
    _parameters(page, spec.input_schema)
    if spec.line and (lines := _source(spec.file)[spec.line - 1 :]):
        page.heading("Source")
        try:
            lines = inspect.getblock(lines[: _SOURCE_LINES * 2]) if spec.file.endswith(".py") else lines[:20]
        except Exception:  # the file is in the middle of an edit and does not tokenise
            lines = lines[:20]
        page.code(lines[:_SOURCE_LINES], spec.line)


def _parameters(page: Page, root: dict[str, Any]) -> None:
    colours = page.colours
    table = Table.grid(padding=(0, 2, 0, 0))
    table.add_column(overflow="fold", max_width=max(page.width // 3, 8))
    table.add_column(overflow="fold")
    for name, schema in list(root.get("properties", {}).items())[:100]:
        kind = plain(type_name(schema, root), colours.accent)
        more = plain(
            "".join(f" · {fact}" for fact in facts(schema, root, name in root.get("required", []))), colours.muted
        )
        about = one_line(follow(schema, root).get("description", ""), 500)
        table.add_row(plain(name, colours.primary + BOLD), Text.assemble(kind, more, f"\n{about}" if about else ""))
    page.add(table if table.rows else Text("none", colours.muted))


def _source(file: str) -> list[str]:
    linecache.checkcache(file)
    return linecache.getlines(file)


def schema_page(page: Page, spec: ToolSpec) -> None:
    page.say("As LiteLLM is given it · P: by provider", page.colours.muted)
    page.value(spec.as_openai(), **WHOLE)
    if spec.original_schema is not None:
        page.heading(f"Repaired from what {spec.kind} would send")
        page.add(diff_text(unified(spec.original_schema, spec.input_schema)[:300], page.colours))


def problem_page(page: Page, problem: Problem) -> None:
    page.say(problem.source, BOLD)
    page.say(problem.message, page.colours.error)
    if problem.line:
        first = max(problem.line - 4, 1)
        page.heading("Source")
        page.code(_source(problem.file)[first - 1 : problem.line + 3], first, problem.line)
    page.section("Traceback", problem.traceback)


def note_page(page: Page, note: Note) -> None:
    page.say(note.text)
    if note.severity == "information" and note.detail:
        page.heading("Difference in the definition")
        page.add(diff_text(note.detail[:20_000].split("\n"), page.colours))
    else:
        page.section("Details", note.detail)


def step_page(page: Page, step: Step, changes: RequestChanges | None) -> None:
    page.say(step.config.model or "", BOLD)
    if reply := step.reply:
        times = {
            "starting": reply.startup_ms if reply.startup_ms > 50 else 0,
            "first token": reply.first_token_ms,
            "whole": step.duration_ms,
        }
        shown = {
            "tokens": str(Totals.of([step])),
            "ended with": reply.finish_reason or ("a failure" if reply.error else "unknown"),
        }
        if not reply.timed:
            shown["duration"] = "unknown"
        if (usage := reply.usage) and (usage.cached_tokens or usage.cache_write_tokens):
            shown["cache"] = f"{usage.cached_tokens:,} read · {usage.cache_write_tokens:,} written"
        if context := context_use.summary(step):
            shown["context"] = context
        page.facts(shown | {name: duration(time) for name, time in times.items() if time})
        if reply.error:
            page.heading("Error")
            page.say(reply.error.line, page.colours.error)
    if changes:
        changes_sections(page, changes)
    page.section("Reasoning", step.reasoning)
    page.section("Text", step.text)
    page.section(
        "Calls", "\n".join(f"{call.name} {call.arguments[:1000]}" for call in reply.tool_calls) if reply else ""
    )
    page.section("System prompt", history.system_prompt(step.config, step.tools))
