"""Which tests have warm starts (see `site/warm_start.py`)."""

import ast
import contextlib
import marshal
import os
import sys
import tempfile
from pathlib import Path

import pytest

from support import DEVELOPERS_OWN
from support.environments import QUIET
from support.site.warm_start import COLD, FOLDER, SHARED


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start every process in the ordinary way")


@contextlib.contextmanager
def _servers(python, environment, modules=None):
    with tempfile.TemporaryDirectory(prefix="warm-", dir="/tmp") as folder:  # a socket's path must be short
        Path(folder, "start").write_bytes(marshal.dumps((python, environment, modules)))
        os.mkfifo(f"{folder}/run")
        with Path(folder, "run").open("r+b", buffering=0):  # they end when it closes
            yield folder


def pytest_configure(config):
    """Only on Linux: libraries of macOS do not survive a fork."""
    if sys.platform == "linux" and not config.getoption("cold") and not hasattr(config, "workerinput"):
        environment = {name: value for name, value in os.environ.items() if not DEVELOPERS_OWN.fullmatch(name)}
        stack = contextlib.ExitStack()
        config.add_cleanup(stack.close)
        servers = _servers(sys.executable, environment | QUIET | {"LITELLM_MODE": "PRODUCTION"})
        os.environ[FOLDER] = stack.enter_context(servers)


@pytest.fixture(autouse=True)
def _cold_if_marked(request, monkeypatch):
    if request.node.get_closest_marker("cold"):
        monkeypatch.setenv(COLD, "1")


@pytest.fixture
def share_imports(monkeypatch):
    """Make the imports at the top of some files once, for all of this test's processes on an interpreter.

    Not for a program under the hooks, which must be there first.
    """

    def share_imports(python, *files):
        modules = []
        for statement in (each for file in files for each in ast.parse(Path(file).read_bytes()).body):
            if isinstance(statement, ast.Import):
                modules += [each.name for each in statement.names]
            elif isinstance(statement, ast.ImportFrom) and not statement.level:
                modules.append(":".join([statement.module, *(each.name for each in statement.names)]))
        if FOLDER in os.environ:
            monkeypatch.setenv(SHARED, stack.enter_context(_servers(python, dict(os.environ), " ".join(modules))))

    with contextlib.ExitStack() as stack:
        yield share_imports
