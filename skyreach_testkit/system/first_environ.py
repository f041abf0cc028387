"""The environment that the machine gave the test run, before any code of the suite could change it.

Linux keeps it for each process. Elsewhere, the best there is is ``os.environ`` as the kit's import found it.
The last section gives the present one cheaply.
"""

import contextlib
import functools
import os
import sys
from collections.abc import Callable

from . import procfs

# The package takes this copy itself, so that app code which imports the resolver loads no further file.
_AT_IMPORT: dict[str, str] = vars(sys.modules[__name__.partition(".")[0]])["_ENVIRON_AT_IMPORT"]
AT_FIRST_USE = dict(os.environ)
# Under the C locale, Python itself gives LC_CTYPE one of these values as it starts.
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")


@functools.cache
def machine_environ() -> dict[str, str]:
    """Return the variables with which the test run started."""
    own = _AT_START or _AT_IMPORT
    runner = _runner_of_worker(own)
    environ = dict((runner and _started_with(runner)) or own)
    if runner:
        environ.update(_set_by_readline() & own.items())
    if AT_FIRST_USE.get("LC_CTYPE") in _COERCED_LOCALES:
        environ["LC_CTYPE"] = AT_FIRST_USE["LC_CTYPE"]
    return environ


def _runner_of_worker(own: dict[str, str]) -> int | None:
    """Return the id of the process that started this one, if this is a worker of a parallel run.

    A worker starts with all that the suite had set in that process, as a conftest.py does on import.
    """
    multiprocessing = sys.modules.get("multiprocessing")
    if multiprocessing and (parent := multiprocessing.parent_process()):
        return int(parent.pid)
    # An xdist worker sets this in itself. A process that only inherited it is no worker.
    if AT_FIRST_USE.get("PYTEST_XDIST_WORKER") != own.get("PYTEST_XDIST_WORKER"):
        with contextlib.suppress(OSError):
            if os.path.samefile(f"/proc/{os.getppid()}/exe", "/proc/self/exe"):  # Not so for one over ssh.
                return os.getppid()
    return None


def _set_by_readline() -> set[tuple[str, str]]:
    """Return what importing ``readline``, as pytest does, may have set in C, where only workers meet it."""
    sizes = [(80, 24)]
    with contextlib.suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        sizes.append(os.get_terminal_size(terminal.fileno()))
    return {pair for size in sizes for pair in zip(("COLUMNS", "LINES"), map(str, size), strict=True)}


def _started_with(process: int | str) -> dict[str, str]:
    """Return the first environment of a process, or an empty one if the system doesn't have it."""
    *entries, rest = os.fsdecode(procfs.read(process, "environ")).split("\0")
    if rest or not all("=" in entry for entry in entries):
        return {}  # setproctitle has written over it.
    # Of two entries with one name, Python takes the first.
    return {name: value for name, _, value in (entry.partition("=") for entry in reversed(entries))}


_AT_START = _started_with("self")


# os.environ as it is now. It decodes each name and value anew, and a test would read all of it many times.

changed_names: set[str] = set()  # The wrappers of putenv and unsetenv add each name that they see.
_copies: dict[tuple[int, ...], dict[str, str]] = {}  # At most one, by the ``_sources`` that it holds for.


def _sources() -> tuple[int, ...]:
    """Identify the objects that every change goes through. A test may replace any of them."""
    return id(os.environ), id(os.putenv), id(os.unsetenv)


def remember_environ() -> Callable[[], None]:
    """Read ``os.environ`` once, for a caller that keeps up ``changed_names``. Return what forgets it."""
    changed_names.clear()
    if not isinstance(os.environ, dict):  # A dict in its place calls no putenv.
        _copies[_sources()] = dict(os.environ)
    return _copies.clear


def current_environ() -> dict[str, str]:
    """Return ``dict(os.environ)``. While that is remembered, only the changed variables are read again."""
    if (copy := _copies.get(_sources())) is None:
        return dict(os.environ)
    now = copy.copy()
    for name in changed_names.copy():
        if (value := os.environ.get(name)) is None:
            now.pop(name, None)
        else:
            now[name] = value
    return now
