"""Has each build made once: in a process, and in a parallel run if its workers can agree on the function.

The sections: deciding who builds, and the key by which workers know a function.
"""

from __future__ import annotations

import hashlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType

from ..files.layout import BuildFunction
from ..settings.findings import Findings
from ..system import slashed
from ..text.display import brief
from .finished import Build, Failed, Result, Skipped
from .sharing import ASKS_FOR_ITSELF, current_run, join_run

# These keys start with the process id, since a forked child must not trust its parent's builds.
_locks: dict[tuple[object, ...], threading.RLock] = {}
_results: dict[tuple[object, ...], Result] = {}
_owners: dict[tuple[int, str], object] = {}  # The function that first had each of the run's keys here.


def obtain_build(
    function: BuildFunction, make: Callable[[], Result], project: str, given_base: str, findings: Findings
) -> Build:
    """Return the function's build, calling ``make`` if nobody has made it yet. Raise its failure or its skip.

    ``findings`` are those of the test that asks.
    """
    if not callable(function):
        raise TypeError(f"build_once takes a function that is given a Sandbox, not {brief(function)}")
    key = (os.getpid(), function, project)
    with _locks.setdefault(key, threading.RLock()):
        if key not in _results:
            _results[key] = Failed(ASKS_FOR_ITSELF)  # Only the build itself can see this.
            try:
                _results[key] = _from_the_run(function, project, given_base, make)
            except BaseException:  # It was interrupted, or got no sandbox: the next test may try again.
                del _results[key]
                raise
        result = _results[key]
    if isinstance(result, Failed):
        raise findings.failure(result.message)
    if isinstance(result, Skipped):
        raise result.error.with_traceback(None)
    return result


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


# A function's key, which is the same in each worker, and which no other function has.
#
# A function has one only if its module offers it under its own name, and if all that it carries (its code,
# its defaults, what a decorator closed over) can be written down. In any doubt there is no key, and each
# worker builds for itself. That costs time, whereas a wrong key would test the wrong program.
# The file, name and line aren't enough: a `def` that runs again with other defaults has the same ones.

_PLAIN = (str, bytes, int, float, complex, bool, type(None), type(...))


class _Unknown(Exception):
    """Another process can't tell whether it has the same value."""


def key_of(function: object, project: str) -> str | None:
    try:
        # Workers of one run may be different interpreters, and a build may depend on which.
        description = (sys.executable, project, _name_of(function), _described(function))
    except (_Unknown, RecursionError):
        return None
    return hashlib.sha256(ascii(description).encode()).hexdigest()[:32]


def _name_of(thing: object) -> tuple[object, ...]:
    """Return the module, file and name under which a function or class can be imported."""
    if isinstance(thing, MethodType) and isinstance(thing.__self__, type):
        return _name_of(thing.__self__)  # A class method. Its code tells it from the class's others.
    if not isinstance(thing, (FunctionType, type)):
        raise _Unknown
    module = sys.modules.get(thing.__module__)
    found: object = module
    for part in thing.__qualname__.split("."):
        found = getattr(found, part, None)
    if found is not thing:
        raise _Unknown
    return thing.__module__, getattr(module, "__file__", None), thing.__qualname__


def _described(value: object) -> object:
    """Return plain data that is equal, in any process, only for values that are alike and can't change."""
    if type(value) in _PLAIN or isinstance(value, PurePath):
        return repr(value)
    if type(value) is tuple:
        return [_described(item) for item in value]
    if type(value) is frozenset:
        return "set", sorted(ascii(_described(item)) for item in value)
    if isinstance(value, CodeType):
        place = (value.co_filename, value.co_firstlineno, value.co_name)
        return "code", place, value.co_code, value.co_names, _described(value.co_consts)
    if isinstance(value, FunctionType):
        try:
            closure = tuple(cell.cell_contents for cell in value.__closure__ or ())
        except ValueError:  # A variable that has no value yet.
            raise _Unknown from None
        keywords = tuple((value.__kwdefaults__ or {}).items())
        return "function", _described((value.__code__, value.__defaults__, keywords, closure))
    if isinstance(value, MethodType):
        return "method", _name_of(value), _described(value.__func__)
    return "class", _name_of(value)
