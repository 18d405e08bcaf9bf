"""Which tests have warm starts (see `site/warm_start.py`)."""

import marshal
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from support import DEVELOPERS_OWN
from support.environments import QUIET
from support.site.warm_start import COLD, FOLDER


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="start every process in the ordinary way")


def pytest_configure(config):
    """Only on Linux: libraries of macOS do not survive a fork."""
    if sys.platform != "linux" or config.getoption("cold") or hasattr(config, "workerinput"):
        return
    folder = Path(tempfile.mkdtemp(prefix="warm-", dir="/tmp"))  # a socket's path must be short
    environment = {name: value for name, value in os.environ.items() if not DEVELOPERS_OWN.fullmatch(name)}
    environment |= QUIET | {"LITELLM_MODE": "PRODUCTION"}
    (folder / "start").write_bytes(marshal.dumps((sys.executable, environment)))
    os.mkfifo(folder / "run")  # the servers end when it closes
    run = os.open(folder / "run", os.O_RDWR)
    config.add_cleanup(lambda: (os.close(run), shutil.rmtree(folder)))
    os.environ[FOLDER] = str(folder)


@pytest.fixture(autouse=True)
def _cold_if_marked(request, monkeypatch):
    if request.node.get_closest_marker("cold"):
        monkeypatch.setenv(COLD, "1")
