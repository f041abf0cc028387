"""Has each build made once: in a process, and in a parallel run if its workers can agree on the function."""

import os
import threading
from collections.abc import Callable

from ..system import slashed
from .finished import Build, Failed, Result
from .keys import key_of
from .runs import current_run
from .sharing import ASKS_FOR_ITSELF, join_run

__unittest = __tracebackhide__ = True

# These keys start with the process id, since a forked child must not trust its parent's builds.
_locks: dict[tuple[object, ...], threading.RLock] = {}
_results: dict[tuple[object, ...], Result] = {}
_owners: dict[tuple[int, str], object] = {}  # The function that first had each of the run's keys here.


def result_of(function: object, project: str, given_base: str, make: Callable[[], Result]) -> Result:
    """Return what came of the function's build. ``make`` builds it, and is called if nobody has yet."""
    key = (os.getpid(), function, project)
    with _locks.setdefault(key, threading.RLock()):
        if key not in _results:
            _results[key] = Failed(ASKS_FOR_ITSELF)  # Only the build itself can see this.
            try:
                _results[key] = _from_the_run(function, project, given_base, make)
            except BaseException:  # It was interrupted, or got no sandbox: the next test may try again.
                del _results[key]
                raise
        return _results[key]


def _from_the_run(function: object, project: str, given_base: str, make: Callable[[], Result]) -> Result:
    """Share the build with the run's other workers where that is possible. Otherwise just make it."""
    run = current_run()
    folder = join_run(slashed.realpath(given_base), run) if run else None
    if folder is None:
        return make()
    key = key_of(function, project)
    # A module that was reloaded has a second function that looks just like the first.
    if key is not None and _owners.setdefault((os.getpid(), key), function) == function:
        return folder.result_of(key, make)
    result = make()
    if isinstance(result, Build) and any(needed.is_shared for needed in result.needs):
        # No other worker asks for this name. But the last one must remove this build before those it needs.
        folder.publish(result.paths.name, result)
    return result
