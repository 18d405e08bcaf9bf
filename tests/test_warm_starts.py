"""The other tests take a fork (see `support/site/warm_start.py`) for the process that they asked for."""

import os
import signal
from pathlib import Path

import pytest
from support import until
from support.site.warm_start import FOLDER

pytestmark = pytest.mark.slow

TOOLS = """
    import os
    def surroundings(): return [os.getcwd(), os.environ.get("COLOUR"), os.umask(0), os.getsid(0) == os.getpid()]
    def pid(): return os.getpid()
    def leave(status: int): os._exit(status) if status > 0 else os.kill(os.getpid(), -status)
"""


@pytest.fixture(params=[True, pytest.param(False, marks=pytest.mark.cold)], ids=["warm", "cold"])
def is_warm(request):
    return request.param and FOLDER in os.environ


async def test_a_worker_has_its_callers_surroundings_and_ends_when_killed(start, project, monkeypatch, is_warm):
    monkeypatch.setenv("COLOUR", "teal")
    before = os.umask(0o027)
    try:
        engine = await start(TOOLS)
    finally:
        os.umask(before)
    assert (await engine.runner.call("surroundings", {})).result == [str(project), "teal", 0o027, True]
    started, working = engine.toolbox.loader.worker.child.pid, (await engine.runner.call("pid", {})).result
    assert (started != working) == is_warm
    os.kill(started, signal.SIGKILL)
    await until(lambda: not Path(f"/proc/{working}").exists())


@pytest.mark.usefixtures("is_warm")
@pytest.mark.parametrize(("status", "said"), [(3, "status 3"), (-15, "signal 15"), (-9, "signal 9")])
async def test_a_worker_is_seen_to_end_as_it_did(start, status, said):
    engine = await start(TOOLS)
    assert said in (await engine.runner.call("leave", {"status": status})).error.message
