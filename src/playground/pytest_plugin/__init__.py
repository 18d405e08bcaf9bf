"""Collects saved cases as tests.

pytest imports this in every project that shares the environment, so nothing else loads until a case is found.
"""

from __future__ import annotations

from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("playground", "saved tool cases (*.case.yaml) and runs (*.run.yaml)")
    group.addoption(
        "--playground-approve",
        choices=["all"],
        help="also run calls that would be asked about: those of an ask rule, or of a tool that requires approval",
    )
    group.addoption(
        "--playground-accept",
        action="store_true",
        help="write new results into the cases that differ, and ask the model again where a saved run does",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "playground: a saved case of tool calls")


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    """Say what was paid for. With -v, also say what each saved run allowed to differ."""
    wanted = ["playground_accepted", *["playground_same"] * (config.option.verbose > 0)]
    for report in terminalreporter.stats.get("passed", []):
        for name, text in getattr(report, "user_properties", ()):
            if name in wanted:
                terminalreporter.write_line(f"{report.nodeid}: {text}")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name.endswith(".run.yaml"):
        from playground.pytest_plugin.recorded_runs import RunFile

        return RunFile.from_parent(parent, path=file_path)
    if not file_path.name.endswith((".case.yaml", ".case.yml")):
        return None
    from playground.pytest_plugin.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)
