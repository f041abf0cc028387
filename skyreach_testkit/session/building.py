"""Runs a build's function in a sandbox. ``builds/once.py`` decides when, and who shares the result."""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

from ..builds.finished import Build, Failed, Result, Skipped, register
from ..record.format import BUILD_REASON
from ..settings.findings import Findings
from ..settings.outcome import Outcome, Verdict
from ..system import files
from ..system.signals import errors_of_handlers
from ..text.display import brief, say
from .session import Session

__unittest = __tracebackhide__ = True

_Sandbox = TypeVar("_Sandbox")


def build_once(
    caller: Session,
    function: Callable[[_Sandbox], object],
    open_new: Callable[[str], tuple[_Sandbox, Session]],
) -> str:
    """Return the build's repo. ``open_new`` opens a sandbox of the given title."""
    caller.open_paths()
    if not callable(function):
        raise TypeError(f"build_once takes a function that is given a Sandbox, not {brief(function)}")
    opened = caller.opened
    build = obtain_build(
        function, open_new, project=opened.project, given_base=opened.given_base, findings=caller.findings
    )
    caller.builds.use(build)
    return build.paths.repo


def obtain_build(
    function: Callable[[_Sandbox], object],
    open_new: Callable[[str], tuple[_Sandbox, Session]],
    *,
    project: str,
    given_base: str,
    findings: Findings,
) -> Build:
    """Return the finished build, making it if need be. Raise its failure or its skip."""
    from ..builds.once import result_of  # Only now, so that suites without builds don't pay for it.

    def make() -> Result:
        with errors_of_handlers() as interruptions:
            return _build(function, open_new, interruptions)

    result = result_of(function, project, given_base, make)
    if isinstance(result, Failed):
        raise findings.failure(result.message)
    if isinstance(result, Skipped):
        raise result.error.with_traceback(None)
    return result


def _build(
    function: Callable[[_Sandbox], object],
    open_new: Callable[[str], tuple[_Sandbox, Session]],
    interruptions: list[BaseException],
) -> Result:
    """Run the function in a new sandbox, and return what each test that asks for this build gets.

    Ctrl-C and a time limit judge one test and not the build. They are raised, so the next test tries again.
    """
    name = getattr(function, "__name__", "build")
    sandbox, session = open_new(name)
    try:
        _check_that_it_ran(function(sandbox), session)
        session.judge(has_passed=True)
        lease = files.Lock(session.opened.paths.companion, shared=True)
    except BaseException as error:
        verdict = Verdict()
        verdict.note_error(error)
        journal = session.reporter.journal()
        report = session.close(verdict)
        if not verdict.failure:
            return Skipped(error)
        if interruptions or verdict.outcome is Outcome.INTERRUPTED:
            say(report)
            raise
        message = f"the build {name!r} failed, and isn't run again:\n\n{verdict.failure}\n{report}"
        [without_secrets] = journal.without_secrets([message])  # It goes to other workers through a file.
        return Failed(without_secrets)
    session.reporter.keep(BUILD_REASON)
    session.close(Verdict())
    return register(session.opened.paths, lease, session.builds.all)


def _check_that_it_ran(returned: object, session: Session) -> None:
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
        session.findings.warn(
            "the build's function returned a map, which nothing will run: "
            "do that work in a for loop, and return nothing"
        )
