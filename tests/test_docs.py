"""The manual's examples run, and its references are complete."""

import dataclasses
import re
import shlex
import subprocess
import sys

import pytest
from support import REPOSITORY, write

import playground
from playground import cli
from playground.settings import Settings, load_settings
from playground.tui import commands

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M), 1)
    ]


def page(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text()


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code):
    done = subprocess.run([sys.executable, write("example.py", code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "text", [each for each in blocks("toml") if each.id.startswith(("approval", "commands", "app"))]
)
def test_settings_examples_load(text):
    write("playground.toml", text)
    assert load_settings() != Settings()
    commands.check_keys(load_settings().keys)


@pytest.mark.parametrize("script", blocks("sh"))
def test_every_command_shown_has_those_options(script):
    for line in re.findall(r"^(?:uv run (?:--extra \w+ )?)?playground\b(.*)$", script.replace("\\\n", ""), re.M):
        words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)
        assert cli.parse(words)[1] is not None


def test_the_walk_through_the_commands_runs():
    (script,) = re.findall(r"^## A walk-through\n.*?```sh\n(.*?)```", page("commands"), re.S | re.M)
    prelude = f'set -e; playground() {{ {shlex.quote(sys.executable)} -P -m playground "$@"; }}\n'
    done = subprocess.run(["bash", "-c", prelude + script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr


def test_every_command_setting_key_and_public_name_is_documented():
    settings = [each.name for each in dataclasses.fields(Settings) if not each.metadata]
    assert not [name for name in [*settings, *playground.__all__] if f"`{name}`" not in page("commands")]
    assert not [name for name in cli.COMMANDS if f"`playground {name}" not in page("commands")]
    assert not [name for name, each in commands.COMMANDS.items() if each.key and f"`{name}`" not in page("app")]


@pytest.mark.parametrize("file", PAGES, ids=lambda file: file.stem)
def test_links_lead_somewhere(file):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", file.read_text()):
        linked = file.parent / target if target else file
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
