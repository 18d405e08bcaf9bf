"""The manual's examples run, and its references are complete."""

import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import support
from support import REPOSITORY, strict, write

import playground
from playground import cli
from playground.evals.suite import Suite
from playground.settings import Settings, kinds_of, load_settings
from playground.tui import commands
from playground.tui.help import check_keys

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M), 1)
    ]


def example(language, holding):
    (code,) = [each.values[0] for each in blocks(language) if holding in each.values[0]]
    return code


def command_lines():
    scripts = "".join(each.values[0] for each in blocks("sh") + blocks("console")).replace("\\\n", "")
    return re.findall(r"^(?:\$ |uv run (?:--extra \w+ )?)?(playground\b.*)$", scripts, re.M)


def page(name):
    return (REPOSITORY / "docs" / f"{name}.md").read_text()


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(code):
    done = subprocess.run([sys.executable, write("example.py", code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("text", [each for each in blocks("toml") if "entry-points" not in each.values[0]])
def test_settings_examples_load(text):
    write("playground.toml", text)
    assert load_settings() != Settings()
    check_keys(load_settings().keys)


@pytest.mark.parametrize("line", command_lines())
def test_every_command_shown_has_those_options(line):
    words = shlex.split(re.split(r" [|>] ", line)[0], comments=True)
    command, parsed = cli.parse(words[1:])
    named = words[1] if words[1:2] and words[1] in cli.COMMANDS else "open_app"
    assert command.__name__.endswith(f".{named}")
    taken = [str(each) for value in vars(parsed).values() for each in (value if isinstance(value, list) else [value])]
    values = [word for word in words[1:] if word != named and not word.startswith("-")]
    assert not [word for word in values if word not in taken and f"{word}.0" not in taken]


@pytest.mark.slow
def test_the_saved_case_replays():
    support.playground("init")
    case = write("tests/tools/time.case.yaml", example("yaml", "Mars/Olympus"))
    done = support.playground("replay", case, "--approve", "all")
    assert (done.returncode, len(re.findall(r"same +current_time", done.stdout))) == (0, 2), done


@pytest.mark.slow
async def test_the_eval_names_the_example_tools(start):
    engine = await start((REPOSITORY / "tools/web.py").read_text())
    suite = Suite.read(write("eval.yaml", example("yaml", "Oslo")))
    suite.require_tools(engine.catalog)
    assert len(suite.contents.cases) == 4


@pytest.mark.slow
def test_the_definitions_file_describes_its_function():
    write("tools/tools.json", example("json", "late_fee"))
    write("tools/loans.py", "def late_fee(days): return days * 25")
    assert strict(support.playground("call", "late_fee", "days=2", "--json").stdout)["result"] == 50
    assert "overdue book" in support.playground("list").stdout


@pytest.mark.slow
def test_the_adapter_finds_its_tools(monkeypatch):
    framework = """
        class Action:
            def __init__(self, function):
                self.name, self.doc, self.schema, self.function = "greet", "Greets.", {"type": "object"}, function
        class Kit:
            def __init__(self, *actions): self.actions = actions
    """
    site = write("site/acme.py", framework).parent
    ((group, points),) = tomllib.loads(example("toml", "entry-points"))["project"]["entry-points"].items()
    write(site / f"{points['acme']}.py", example("py", "AcmeBinding"))
    write(site / "adapter-1.0.dist-info/entry_points.txt", f"[{group}]\nacme = {points['acme']}")
    monkeypatch.setenv("PYTHONPATH", str(site.absolute()))
    write("tools/kit.py", "import acme\nkit = acme.Kit(acme.Action(lambda who: f'Hello, {who}'))")
    done = support.playground("call", "greet", "who=Ada")
    assert done.stdout == "Hello, Ada\n", done.stderr


@pytest.mark.slow
def test_the_walk_through_the_commands_runs():
    (script,) = re.findall(r"^## A walk-through\n.*?```sh\n(.*?)```", page("commands"), re.S | re.M)
    prelude = f'set -e; playground() {{ {shlex.quote(sys.executable)} -P -m playground "$@"; }}\n'
    done = subprocess.run(["bash", "-c", prelude + script], capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stderr


def test_every_command_setting_key_and_public_name_is_documented():
    settings = list(kinds_of(Settings))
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
