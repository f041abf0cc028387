"""Has each build made once: in a process, and in a parallel run if its workers can agree on the function.

The sections: deciding who builds, running the function, and the key by which workers know a function.
"""

from __future__ import annotations

import functools
import hashlib
import inspect
import os
import sys
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import NamedTuple

from ..files.layout import BuildFunction
from ..record.format import BUILD_REASON
from ..settings.findings import Findings
from ..settings.identity import runner
from ..settings.outcome import Outcome, Verdict
from ..storage.paths import SandboxPaths
from ..system import files, slashed
from ..system.signals import errors_of_handlers
from ..text.display import brief, say
from .finished import Build, Failed, Result, Skipped, UsedBuilds, register
from .sharing import ASKS_FOR_ITSELF, current_run, join_run

# These keys start with the process id, since a forked child must not trust its parent's builds.
_locks: dict[tuple[object, ...], threading.RLock] = {}
_results: dict[tuple[object, ...], Result] = {}
_owners: dict[tuple[int, str], object] = {}  # The function that first had each of the run's keys here.


class Site(NamedTuple):
    """The new sandbox in which a build's function runs, with what it takes to end it."""

    sandbox: object
    paths: SandboxPaths
    used: UsedBuilds
    warn: Callable[[str], None]
    judge: Callable[[], None]  # Raises what the kit has found there.
    keep: Callable[[str], None]
    keep_reason: Callable[[], str]
    verdict: Verdict
    close: Callable[[], str]  # Returns the report.
    hide_secrets: Callable[[str], str]


def obtain_build(
    function: BuildFunction,
    open_site: Callable[[str], Site],
    project: str,
    given_base: str,
    findings: Findings,
) -> Build:
    """Return the function's build, making it if nobody has yet. Raise its failure or its skip.

    ``open_site`` opens a sandbox of the given title. ``findings`` are those of the test that asks.
    """
    if not callable(function):
        raise TypeError(f"build_once takes a function that is given a Sandbox, not {brief(function)}")
    make = functools.partial(_build, function, open_site)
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


# Running the function.


def _build(function: BuildFunction, open_site: Callable[[str], Site]) -> Result:
    """Run the function in a new sandbox, and return what each test that asks for this build gets.

    Ctrl-C and a time limit judge one test and not the build. They are raised, so the next test tries again.
    """
    name = getattr(function, "__name__", "build")
    with errors_of_handlers() as interruptions:
        site = open_site(name)
        try:
            _check_that_it_ran(function(site.sandbox), site.warn)
            site.judge()
            lease = files.Lock(site.paths.companion, shared=True)
        except BaseException as error:
            verdict = site.verdict
            verdict.note_error(error)
            report = site.close()
            if not verdict.failure:
                if site.keep_reason():
                    runner.announce(report)
                return Skipped(error)
            if interruptions or verdict.outcome is Outcome.INTERRUPTED:
                say(report)
                raise
            message = f"the build {name!r} failed, and isn't run again:\n\n{verdict.failure}\n{report}"
            return Failed(site.hide_secrets(message))  # It goes to other workers through a file.
        asked = site.keep_reason()
        site.keep(f"{BUILD_REASON}; {asked}" if asked else BUILD_REASON)
        report = site.close()
        build = register(site.paths, lease, site.used.all)
        if asked:
            build.add_user(site.paths)  # As its own user, it stays until ``clean`` removes it.
            runner.announce(report)
        return build


def _check_that_it_ran(returned: object, warn: Callable[[str], None]) -> None:
    """Refuse a result that stands for work still to be done, such as a coroutine or a generator."""
    if inspect.iscoroutine(returned) or inspect.isasyncgen(returned):
        if inspect.iscoroutine(returned):
            returned.close()  # Or Python would add a warning of its own.
        raise TypeError(
            "the build's function is async, so it never ran: "
            "make it a plain function, which may call asyncio.run(...)"
        )
    if isinstance(returned, AbstractContextManager):
        returned = getattr(returned, "gen", None)  # Where @contextmanager keeps its generator.
    if inspect.isgenerator(returned) and inspect.getgeneratorstate(returned) == inspect.GEN_CREATED:
        raise TypeError(
            "the build's function is a generator, or returns one, so its work never ran: "
            "make it a plain function, with a for loop and no yield"
        )
    if isinstance(returned, map):
        warn(
            "the build's function returned a map, which nothing will run: "
            "do that work in a for loop, and return nothing"
        )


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
