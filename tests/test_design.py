"""What the architecture page promises, beyond the import rules in pyproject.toml."""

import dataclasses
import graphlib
import re
import tomllib
from collections import Counter

import grimp
import pytest
from support import REPOSITORY, playground

from playground.ipc.outcome import Outcome
from playground.sessions import events as ev
from playground.settings import Settings


def test_no_module_imports_itself_through_others():
    """Imports inside functions and for type checking count too."""
    graph = grimp.build_graph("playground", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 200


def test_every_field_of_an_outcome_is_stored():
    assert {each.name for each in dataclasses.fields(Outcome)} - set(ev.CallFinished.__struct_fields__) == {
        "secrets",
        "told",
        "variables",
        "large",
    }


def test_settings_are_frozen():
    with pytest.raises(AttributeError):
        Settings().approve = "all"


def test_the_version_is_the_packages():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert playground("--version").stdout == f"playground {project['version']}\n"


def test_no_two_classes_share_a_public_name():
    files = [each for each in (REPOSITORY / "src").rglob("*.py") if "examples" not in each.parts]
    names = Counter(name for each in files for name in re.findall(r"(?m)^class ([A-Z]\w*)", each.read_text()))
    assert [name for name, times in names.items() if times > 1] == []
