"""Every rule over a catalog, less what the settings switch off."""

from __future__ import annotations

import fnmatch
from collections.abc import Iterator

from playground.authoring.schemas import Schema
from playground.checks import descriptions, gemini, provider_limits, safety, strict, validity
from playground.checks.clients import CLIENTS, Client
from playground.checks.findings import RETIRED, RULES, Fault, Finding
from playground.checks.similar_tools import Likeness
from playground.checks.stale_docstrings import Sources
from playground.engine.rules import misfits
from playground.errors import UsageError, suggestion
from playground.ipc.definition import ToolSpec
from playground.settings import SETTINGS_FILE, Settings
from playground.toolbox.catalog import Catalog

Declarations = dict[str, Schema]


class Checker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ignored = [[*entry.split(":", 2), "*", "*"][:3] for entry in settings.check_ignore]
        for rule, _, _ in self._ignored:
            if not fnmatch.filter([*RULES, *RETIRED], rule):
                raise UsageError(f"check_ignore: there is no rule called {rule!r}.{suggestion(rule, RULES)}")
        self._providers: list[str] = list(settings.check_providers)
        asked = [each for each in self._providers if each not in CLIENTS] or strict.PROVIDERS
        self._strict = [each for each in strict.PROVIDERS if settings.check_strict and each in asked]

    def to_convert(self, catalog: Catalog) -> list[ToolSpec]:
        """The tools whose declarations for Gemini the check needs, from `Models.as_gemini`."""
        sound = (
            spec
            for spec in catalog.tools.values()
            if "gemini" in self._providers or gemini.may_lose_shape(spec.input_schema)
        )
        return [spec for spec in sound if not any(validity.of_form(spec.input_schema))]

    def check(self, catalog: Catalog, declarations: Declarations) -> list[Finding]:
        return [finding for found in self.in_steps(catalog, declarations) for finding in found]

    def in_steps(self, catalog: Catalog, declarations: Declarations) -> Iterator[list[Finding]]:
        """A tool's worth of work at a time, so that a caller with a screen can let keys through in between."""
        for found in self._steps(catalog, declarations):
            yield [finding for finding in dict.fromkeys(found) if not self._is_off(finding)]

    def losses(self, catalog: Catalog, client: Client) -> list[Finding]:
        """Find only what one client cuts, drops or skips."""
        steps = client.findings(catalog.tools.values(), self._settings)
        return [finding for found in steps for finding in dict.fromkeys(found) if not self._is_off(finding)]

    def _steps(self, catalog: Catalog, declarations: Declarations) -> Iterator[list[Finding]]:
        fix = "Correct it: its tools are missing until then."
        yield [Finding("", each.file, each.line, "load-problem", each.message, fix) for each in catalog.problems]
        fix = "Correct the rule. An argument goes by the name that the model sends."
        yield [
            Finding(
                tool, str(SETTINGS_FILE), None, "rule-argument" if argument else "rule-tool", message, fix, argument
            )
            for _, tool, argument, message in misfits(self._settings.rules, catalog.tools)
        ]
        specs = list(catalog.tools.values())
        sources, likeness, sound = Sources(specs), Likeness(), []
        for spec in specs:
            likeness.learn(spec)
            yield []
        for spec in specs:
            faults = [*descriptions.of_tool(spec, self._settings.max_definition_tokens), *provider_limits.of_name(spec)]
            if malformed := list(validity.of_form(spec.input_schema)):
                faults += malformed
            else:
                sound.append(spec)
                faults += [
                    *self._of_schema(spec, declarations.get(spec.name, {}).get("parameters")),
                    *sources.faults(spec),
                ]
            yield [Finding(spec.name, spec.file, spec.line, *each) for each in (*faults, *likeness.faults(spec))]
        faults = list(provider_limits.of_count(len(specs)))
        if "anthropic" in self._strict:
            faults += strict.of_anthropic_request(sound)
        yield [Finding("", ", ".join(self._settings.tools), None, *each) for each in faults]
        for name, client in CLIENTS.items():
            if name in self._providers:
                yield from client.findings(specs, self._settings)

    def _of_schema(self, spec: ToolSpec, for_gemini: Schema | None) -> Iterator[Fault]:
        yield from validity.of_meaning(spec.input_schema)
        yield from descriptions.of_parameters(spec)
        yield from safety.faults(spec)
        yield from provider_limits.of_schema(spec, self._providers, for_gemini)
        for provider in self._strict:
            yield from strict.of_tool(spec, provider)

    def _is_off(self, finding: Finding) -> bool:
        facts = finding.rule, finding.tool, finding.parameter
        return any(
            all(
                fact == pattern or fnmatch.fnmatchcase(fact, pattern)
                for fact, pattern in zip(facts, entry, strict=True)
            )
            for entry in self._ignored
        )


def tally(findings: list[Finding]) -> tuple[int, int]:
    """How many errors, and how many warnings."""
    errors = sum(finding.severity == "error" for finding in findings)
    return errors, len(findings) - errors
