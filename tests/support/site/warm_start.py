"""Starting a process as a fork of one that has already made its imports, which are most of a short life.

The process that was really started stays as a stand-in: it hands over its descriptors, passes on signals, and ends as
the fork does. The fork goes on from `sitecustomize` to the same script or module, in the stand-in's surroundings.
This runs in every process of the tests, so it imports almost nothing.
"""

import _signal
import _socket
import marshal
import os
import sys

FOLDER = "TEST_WARM_FOLDER"
"""Has the servers' sockets. Without it, a process starts in the ordinary way."""
SHARED = "TEST_WARM_SHARED"
"""The same for one test's processes on another interpreter."""
COLD = "TEST_COLD"
"""Leaves a warm start only to the model process, which runs no code of a test's and starts no process."""
SERVING = "TEST_WARM_SERVING"

# What each kind of process imports before its first answer. A name that is missing here costs only time.
# Not LiteLLM's `default_encoding`: it sets a variable, which the model process would take for the host's, and drop.
_MODEL = """
    litellm litellm.integrations.generic_api.generic_api_callback
    litellm.llms.github_copilot.per_user_auth litellm.proxy.openai_files_endpoints.common_utils litellm.router_api
    litellm.types.proxy.auth.user_api_key_auth openai.resources playground.models.failures
"""
_WORKER = """
    playground.worker.server playground.authoring.tools asyncio docstring_parser importlib.metadata
    pydantic.main pydantic.fields pydantic.type_adapter pydantic.plugin._loader pydantic._internal._dataclasses
"""
_RELAY = "playground.worker.server playground.worker.mcp_client.remote jsonschema"
_COMMAND = """
    playground.cli.options playground.cli.terminal_engine playground.cli.session_input playground.exports
    playground.replay.replayer playground.replay.saved_case playground.program.saved_run jsonschema tomllib
"""
_PASSED_ON = [getattr(_signal, f"SIG{name}") for name in ("HUP", "INT", "QUIT", "TERM", "USR1", "USR2")]


def _imports_of(target):
    """None if this kind of process has no warm start."""
    if target == "playground.models.litellm_process":
        return _MODEL
    if COLD in os.environ:
        return None
    if target.endswith("/playground/worker/boot.py"):
        return _WORKER
    if target == "playground" and sys.flags.safe_path and sys.argv[1:2] != ["run"]:  # `run` shares its process group
        return _COMMAND + ("playground.cli.serving" if sys.argv[1:2] == ["serve"] else "")
    return _RELAY if target == "playground.worker.mcp_client" else None


def _read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(("PYTHON", "LC_")) or name == "LANG"}


def begin():
    """Returns in a process that is to run: an ordinary one or a fork."""
    if SERVING in os.environ:
        import warm_server

        warm_server.serve(*os.environ[SERVING].split())
        return
    for folder in filter(None, map(os.environ.get, (FOLDER, SHARED))):
        with open(f"{folder}/start", "rb") as file:  # noqa: PTH123
            python, environment, modules = marshal.load(file)
        if sys.executable == python and _read_at_start(os.environ) == _read_at_start(environment):
            _start_warm(folder, environment, modules)


def _start_warm(folder, environment, modules):
    """With `modules`, one server takes any script or `-c`."""
    words = [sys.executable, *sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]]
    if modules and sys.argv[0] != "-m":
        words = [sys.executable, "-c", "exec(__import__('warm_server').main_code())"]
    else:
        modules = _imports_of(words[-1])
    if modules and not any(map(os.isatty, range(3))):
        descriptors = [each for each in map(int, os.listdir("/proc/self/fd")) if _is_open(each)]  # noqa: PTH208
        _stand_in(_connect(folder, words, modules, environment), descriptors)


def _is_open(descriptor):
    return os.path.lexists(f"/proc/self/fd/{descriptor}")


def _connect(folder, words, modules, environment):
    from zlib import crc32

    path = f"{folder}/{crc32(repr((words, modules)).encode())}"
    connection = _socket.socket(_socket.AF_UNIX)
    if connection.connect_ex(path):
        import warm_server

        warm_server.launch(path, words, modules, environment)
        connection.connect(path)
    return connection


def _stand_in(connection, descriptors):
    _signal.pthread_sigmask(_signal.SIG_BLOCK, _PASSED_ON)  # until there is a fork to take them
    request = marshal.dumps((descriptors, sys.argv, sys.orig_argv, os.getcwd(), os.umask(0), dict(os.environ)))  # noqa: PTH109
    numbers = b"".join(each.to_bytes(4, sys.byteorder) for each in descriptors)
    connection.sendmsg([len(request).to_bytes(4, "big")], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)])
    connection.sendall(request)

    def receive():
        if not (data := connection.recv(4)):
            os._exit(70)
        return int.from_bytes(data, "big", signed=True)

    def pass_on(number, frame):
        try:  # noqa: SIM105
            os.kill(fork, number)
        except ProcessLookupError:
            pass

    fork = receive()
    for descriptor in descriptors:
        os.close(descriptor)
    for number in _PASSED_ON:
        _signal.signal(number, pass_on)
    _signal.pthread_sigmask(_signal.SIG_UNBLOCK, _PASSED_ON)
    if (status := receive()) < 0:
        if -status in _PASSED_ON:
            _signal.signal(-status, _signal.SIG_DFL)
        os.kill(os.getpid(), -status)
    os._exit(status)
