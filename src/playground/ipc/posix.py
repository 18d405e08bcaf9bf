"""Every call that works only on Linux and macOS."""

from __future__ import annotations

import contextlib
import faulthandler
import fcntl
import os
import resource
import signal
import sys
from collections.abc import Callable, Iterator

INTERRUPT = signal.SIGUSR1
DUMP_STACK = signal.SIGUSR2


FAMILY = "_PLAYGROUND_FAMILY"
"""A variable with a random value for each child. On Linux it finds descendants that left the process group."""

_GUARD = """read line; kill -s KILL -- "-$1"
for file in $(grep -lszxF -e "$2" /proc/[0-9]*/environ); do pid=${file#/proc/}; kill -s KILL "${pid%/*}"; done"""


def die_with_host(lifeline: int) -> None:
    """Kill this process and its descendants as soon as the host's end of `lifeline` closes.

    A shell does the watching because a thread cannot: code that holds the GIL would starve it.
    """
    os.posix_spawn(
        "/bin/sh",
        ["sh", "-c", _GUARD, "sh", str(os.getpgrp()), f"{FAMILY}={os.environ[FAMILY]}"],
        {"PATH": os.environ.get("PATH", os.defpath)},
        file_actions=[
            (os.POSIX_SPAWN_DUP2, lifeline, 0),
            (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
            (os.POSIX_SPAWN_DUP2, 1, 2),
        ],
        setpgroup=0,
    )
    os.close(lifeline)


# Opening the pipe for both ends first keeps the shell from waiting for a writer that is already dead.
_TIE = """
exec 3<>"$0" 4<"$0" 3>&-
rm -r "${0%/*}"
(read line; kill -KILL 0) <&4 >/dev/null 2>&1 &
exec "$@" 4<&-
"""


@contextlib.contextmanager
def tied_to_this_process(command: list[str]) -> Iterator[list[str]]:
    """The command, for something that starts it in a session of its own and passes it no descriptors.

    That session is killed when the block ends, or when this process does, however it ends.
    """
    import shutil
    import tempfile

    folder = tempfile.mkdtemp(prefix="playground-")
    os.mkfifo(pipe := f"{folder}/lifeline")
    lifeline = os.open(pipe, os.O_RDWR)
    try:
        yield ["/bin/sh", "-c", _TIE, pipe, *command]
    finally:
        os.close(lifeline)
        shutil.rmtree(folder, ignore_errors=True)


_GUARD_PROGRAM = """trap '' INT HUP TERM QUIT; read line && exit; kill -s KILL -- "$1"; rm -rf "$3"
for file in $(grep -lszxF -e "$2" /proc/[0-9]*/environ); do pid=${file#/proc/}; kill -s KILL "${pid%/*}"; done"""


class Guard:
    """Kills a process (or, if negative, a group) and its `FAMILY` when this one ends, and removes a folder."""

    def __init__(self, target: int, family: str, folder: str) -> None:
        import subprocess

        command = ["/bin/sh", "-c", _GUARD_PROGRAM, "sh", str(target), f"{FAMILY}={family}", folder]
        quiet = subprocess.DEVNULL
        self._shell = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
        )

    def fire(self, spare: bool) -> None:
        """Do it now, or with `spare` never."""
        if self._shell.returncode is None:
            self._shell.communicate(b"\n" if spare else b"")


def signal_process(target: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)


def is_in_foreground() -> bool:
    """Whether the keys of a terminal signal this process's group."""
    try:
        with open("/dev/tty", "rb") as terminal:  # noqa: PTH123
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


def die_of(number: int) -> int:
    """End by a signal, with no core file. The first process of a container survives that, and gets a shell's status."""
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(OSError):
            stream.flush()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    return 128 + number


def describe_exit(code: int) -> str:
    if code >= 0:
        return f"exited with status {code}"
    return f"was ended by signal {-code} ({signal.strsignal(-code)})"


def dump_stack_on_faults() -> None:
    """Write the Python stack to standard error on a fatal signal, and when the host asks for it."""
    faulthandler.enable(2)
    faulthandler.register(DUMP_STACK, 2)


@contextlib.contextmanager
def alarm(seconds: float, ring: Callable[[], None]) -> Iterator[None]:
    """Call `ring` on the main thread if the block lasts longer than `seconds`."""
    signal.signal(signal.SIGALRM, lambda number, frame: ring())
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextlib.contextmanager
def alarm_paused() -> Iterator[None]:
    remaining, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, remaining)


def end_within(seconds: int) -> None:
    """Have the kernel end this process by then, whatever its threads are doing. An earlier limit stands."""
    if earlier := signal.alarm(seconds):
        signal.alarm(min(earlier, seconds))


def end_as_hung_up() -> None:
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.raise_signal(signal.SIGHUP)


def try_lock(descriptor: int) -> bool:
    """Take the file for this process until it is closed. False if another process has it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def discard_typed_input(descriptor: int) -> None:
    import termios

    termios.tcflush(descriptor, termios.TCIFLUSH)


# Leaves the alternate screen, shows the cursor, and turns off mouse, paste, focus and keyboard reporting.
# Most shells repair the line discipline themselves, so `stty` steps in only if signals are still off.
_RESTORE = r"""trap '' HUP INT TERM TTOU; read line && exit
printf '\033[<u\033[?1049l\033[?25h\033[?7h' >&2
printf '\033[?1000l\033[?1003l\033[?1006l\033[?1015l\033[?1004l\033[?2004l\033[?2048l' >&2
case $(stty -a <&2) in *-isig*) stty sane <&2;; esac"""


@contextlib.contextmanager
def terminal_restored_if_killed() -> Iterator[None]:
    """A process cannot tidy up after SIGKILL, so a shell stands by to do it."""
    import subprocess

    with subprocess.Popen(["/bin/sh", "-c", _RESTORE], stdin=subprocess.PIPE, start_new_session=True) as guard:
        try:
            yield
        finally:
            guard.communicate(b"\n")
