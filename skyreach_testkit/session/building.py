"""Runs a build's function in a sandbox of its own. ``builds/once.py`` decides whether to."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager

from ..builds.finished import Failed, Result, Skipped, register
from ..files.layout import BuildFunction
from ..record.format import BUILD_REASON
from ..settings.identity import runner
from ..settings.outcome import Event, Outcome
from ..system import files
from ..system.signals import errors_of_handlers
from ..text.display import say
from .session import Session


def run_build(function: BuildFunction, open_empty: Callable[[str], tuple[object, Session]]) -> Result:
    """Run the function, and return what each test that asks for this build gets.

    ``open_empty`` opens a sandbox of the given title. Ctrl-C and a time limit judge one test and not the
    build. They are raised, so the next test tries again.
    """
    name = getattr(function, "__name__", "build")
    with errors_of_handlers() as interruptions:
        sandbox, session = open_empty(name)
        paths, verdict, reporter = session.opened.paths, session.verdict, session.reporter
        try:
            _check_that_it_ran(function(sandbox), session.findings.warn)
            session.judge(has_passed=True)
            lease = files.Lock(paths.companion, shared=True)
        except BaseException as error:
            verdict.note(*Event.of(error))
            report = session.close()
            if not verdict.failure:
                if reporter.keep_reason:
                    runner.announce(report)
                return Skipped(error)
            if interruptions or verdict.outcome is Outcome.INTERRUPTED:
                say(report)
                raise
            message = f"the build {name!r} failed, and isn't run again:\n\n{verdict.failure}\n{report}"
            return Failed(session.secrets.scrub(message))  # It goes to other workers through a file.
        asked = reporter.keep_reason
        reporter.keep_reason = f"{BUILD_REASON}; {asked}" if asked else BUILD_REASON
        report = session.close()
        build = register(paths, lease, session.builds.all)
        if asked:
            build.add_user(paths)  # As its own user, it stays until ``clean`` removes it.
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
