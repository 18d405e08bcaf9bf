"""Running the MCP servers in tests/cases."""

import contextlib
import shlex
import shutil
import socket
import subprocess
import sys

from support import REPOSITORY, until

STDIO = shlex.join([sys.executable, "server.py"])


def use(name):
    """As server.py in the project."""
    shutil.copy(REPOSITORY / f"tests/cases/{name}.py", "server.py")


def free_port():
    """A closed connection lingers on it, so for a minute no other test that asks for any port is given this one."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


@contextlib.asynccontextmanager
async def serving(port):
    def listening():
        assert process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, "server.py", str(port)]) as process:
        try:
            await until(listening)
            yield
        finally:
            process.kill()
