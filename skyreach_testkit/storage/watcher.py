"""Has another process clear up if this one dies, however it dies.

The watcher is a shell that reads a pipe from this process. Each line names something to clear up, and an
empty line takes back all before it. When the pipe closes with something still named, the shell becomes a
Python that runs ``cli/aftermath.py``. So a process that ends in order pays only for starting a shell.

The shell has a session of its own, so a signal to the runner's process group misses it. It is left to init,
so it is no child of the test's. Of this process's descriptors it has only its two pipes.

A system that ends a dead process's commands by itself, as Windows does, gets no watcher. There the builds of
such a process stay beside its sandboxes, until ``clean`` removes both.
"""

import atexit
import contextlib
import json
import os
import select
import sys
import threading
from subprocess import DEVNULL, PIPE, Popen  # By name, since the test may have mocked subprocess.Popen.

from ..system import processes
from ..system.features import refuse_fakes
from .paths import machines_temp_folder

# The kinds of thing that are watched.
SANDBOX = "sandbox"  # Its processes are ended.
PROGRAM = "program"  # It is ended with its descendants, whatever it has done to its environment.
OUTPUT = "output"  # The pipes of a program whose id isn't known yet. A newer process that has one is ended.
BUILD = "build"  # It is removed, unless it is needed.
RUN = "run"  # The builds that its workers share are removed, if this was the last of them.

# The Python's path is in a variable, so that `pkill -f python` doesn't take the watcher with the runner.
_SCRIPT = (
    "exec 3<&0; { "
    'while IFS= read -r line; do case $line in end) exit;; "") set --;; *) set -- "$@" "$line";; esac; done; '
    "[ $# = 0 ] || "
    'exec "$WATCHER_INTERPRETER" -S -B -c "$WATCHER_CODE" "$WATCHER_PATH" "$WATCHER_OWNER" "$@"; '
    "} <&3 3<&- &"
)
_CODE = (
    "import sys; sys.path.remove(''); sys.path.append(sys.argv[1]); "
    f"from {__name__.rsplit('.', 2)[0]}.cli.aftermath import main; main(int(sys.argv[2]), sys.argv[3:])"
)
# What Python may need in order to start, and the markers of any sandboxes that this whole suite runs in,
# whose process the watcher is. They are read now, before a test can change them.
_INHERITED = {
    name: value
    for name, value in os.environ.items()
    if name.startswith(("PYTHONHOME", "PYTHONUTF8", "LD_LIBRARY_PATH", "LANG", "LC_", "SKYREACH_SANDBOX_"))
}
_PACKAGES_FOLDER = os.path.abspath(__file__).rsplit(os.sep, __name__.count(".") + 1)[0]
_INTERPRETER = sys.executable
_PATIENCE = 1.0

_lock = threading.RLock()
_watched: dict[tuple[object, ...], bytes] = {}  # With the line that names each.
_stale_lines = 0  # The watcher has these too, although they are forgotten here.
_shell: "Popen[bytes] | None" = None


def watch(kind: str, details: tuple[object, ...]) -> None:
    """Have something cleared up if this process dies. If no watcher can start, ``clean`` has to do it."""
    with _lock:
        # While a sandbox has commands, this could be one of the threads that isolation has restricted.
        may_start = _shell is None and not any(entry[0] == SANDBOX for entry in _watched)
        line = _watched[(kind, *details)] = f"{json.dumps([kind, *details])}\n".encode()
        if may_start:
            _start()
            _send_all()
        else:
            _send(line)


def forget(kind: str, details: tuple[object, ...]) -> None:
    global _stale_lines
    with _lock:
        if _watched.pop((kind, *details), None):
            _stale_lines += 1
            # To send the list anew each time would take quadratic time. Nothing comes of a line for a sandbox
            # or a program that has ended, but a build may have passed to other workers.
            if kind in (BUILD, RUN) or _stale_lines >= len(_watched):
                _send_all()


def _start() -> None:
    global _shell
    if not processes.LEAVES_ORPHANS:
        return
    # Process 1 would get the watcher back as its child, and at its death the kernel ends all others anyway.
    if os.getpid() == 1 or not _INTERPRETER:
        return
    with contextlib.suppress(OSError, RuntimeError):
        refuse_fakes()
        env = {
            **_INHERITED,
            "TMPDIR": machines_temp_folder(),
            "WATCHER_INTERPRETER": _INTERPRETER,
            "WATCHER_CODE": _CODE,
            "WATCHER_PATH": _PACKAGES_FOLDER,
            "WATCHER_OWNER": str(os.getpid()),
        }
        _shell = Popen(
            ["/bin/sh", "-c", _SCRIPT, "skyreach-watcher"],
            bufsize=0,
            stdin=PIPE,
            stdout=PIPE,  # Nothing is written to it. Its closing tells that the watcher has exited.
            stderr=DEVNULL,
            cwd="/",
            env=env,
            start_new_session=True,
        )
        _shell.wait()  # The first shell only starts the second.


def _send_all() -> None:
    global _stale_lines
    _stale_lines = 0
    _send(b"".join([b"\n", *_watched.values()]))


def _send(data: bytes) -> None:
    try:
        while data and _shell and _shell.stdin:
            data = data[_shell.stdin.write(data) :]
    except OSError:  # Someone has ended the watcher. A later sandbox starts another.
        _close_pipes()


def _close_pipes() -> None:
    global _shell
    for pipe in filter(None, (_shell.stdin, _shell.stdout) if _shell else ()):
        with contextlib.suppress(OSError):
            pipe.close()
    _shell = None


@atexit.register
def _dismiss() -> None:
    """End the watcher if it has nothing to do, and wait for that, so that it doesn't outlive the run."""
    with _lock:
        if not _watched:
            _send(b"end\n")
            if _shell and _shell.stdout:
                with contextlib.suppress(OSError, ValueError):  # select() refuses a descriptor above 1023.
                    select.select([_shell.stdout], [], [], _PATIENCE)
        _close_pipes()


def _start_afresh() -> None:
    """Drop the parent's watcher in a forked child, whose copy of the pipe would hide the parent's death."""
    global _lock
    _lock = threading.RLock()
    _watched.clear()
    _close_pipes()


# The lock keeps a fork from coming between the making of the pipes and their being known here.
processes.register_at_fork(
    before=lambda: _lock.acquire(), after_in_parent=lambda: _lock.release(), after_in_child=_start_afresh
)
