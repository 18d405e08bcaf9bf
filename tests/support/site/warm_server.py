"""The process that `warm_start` forks from. There is one for each kind of process, until the test run ends."""

import contextlib
import fcntl
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from warm_start import SERVING


def launch(path, words, modules, environment):
    """Its socket listens before it starts, so whoever connects meanwhile simply waits."""
    with Path(f"{path}.lock").open("w") as lock, socket.socket(socket.AF_UNIX) as listener:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(path) == 0:
                return
        Path(path).unlink(missing_ok=True)
        listener.bind(path)
        listener.listen(128)
        read, write = os.pipe()  # Python remembers whether a standard stream can seek
        subprocess.Popen(
            words,
            env=environment | {SERVING: f"{listener.fileno()} {modules}"},
            cwd=Path(path).parent,
            stdin=read,
            stdout=write,
            stderr=write,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )
        os.close(read)
        os.close(write)


def serve(listening, *modules):
    """Returns only in a fork. Each module may be followed by names to import from it, after colons."""
    listener = socket.socket(fileno=int(listening))
    run = os.open("run", os.O_RDONLY | os.O_NONBLOCK)
    before = dict(os.environ)
    for module, *names in (each.split(":") for each in modules):
        with contextlib.suppress(Exception):  # a fork that needs it meets the same fault, and shows it
            __import__(module, fromlist=names)
    set_by_imports = os.environ.items() - before.items()
    woken, wake = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wake)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    stand_ins = {}
    while run not in (ready := select.select([run, listener, woken, *stand_ins.values()], [], [])[0]):
        for fork in [fork for fork, connection in stand_ins.items() if connection in ready]:  # it was killed
            os.kill(fork, signal.SIGKILL)
            stand_ins.pop(fork).close()
        if woken in ready:
            os.read(woken, 4096)
            _report_ends(stand_ins)
        if listener in ready and (request := _receive(connection := listener.accept()[0])):
            if not (fork := os.fork()):
                signal.set_wakeup_fd(-1)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                for each in listener, connection, *stand_ins.values():
                    each.close()
                for descriptor in run, woken, wake:
                    os.close(descriptor)
                _become(*request)
                os.environ.update(set_by_imports)
                return
            stand_ins[fork] = connection
            _tell(connection, fork)
            for descriptor in request[0]:
                os.close(descriptor)
    for fork in stand_ins:
        os.kill(fork, signal.SIGKILL)
    os._exit(0)


def _receive(connection):
    """None if the stand-in is gone."""
    length, received, _, _ = socket.recv_fds(connection, 4, 200)
    try:
        return received, *marshal.loads(connection.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL))
    except EOFError:
        for descriptor in *received, connection.detach():
            os.close(descriptor)
        return None


def _tell(connection, number):
    with contextlib.suppress(OSError):
        connection.sendall(number.to_bytes(4, "big", signed=True))


def _report_ends(stand_ins):
    with contextlib.suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if connection := stand_ins.pop(ended[0], None):
                _tell(connection, os.waitstatus_to_exitcode(ended[1]))
                connection.close()


def _become(received, descriptors, arguments, words, folder, umask, environment):
    os.setsid()
    clear = [fcntl.fcntl(each, fcntl.F_DUPFD, max(*descriptors, *received) + 1) for each in received]
    for each in received:
        os.close(each)
    for each, descriptor in zip(clear, descriptors, strict=True):
        os.dup2(each, descriptor)
        os.close(each)
    sys.argv[:], sys.orig_argv[:] = arguments, words
    os.chdir(folder)
    os.umask(umask)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()


def main_code():
    """What the stand-in was started to run."""
    if sys.argv[0] == "-c":
        return compile(sys.orig_argv[-len(sys.argv)], "<string>", "exec")
    script = Path(sys.argv[0]).absolute()
    sys.path[0], sys.modules["__main__"].__file__ = str(script.parent), str(script)
    return compile(script.read_bytes(), script, "exec")
