"""Reads the calls that a ``TestCase`` makes on its runner's result, and adds a report to a failure there."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..process.result import drop_kit_frames
from ..settings.outcome import Outcome, describe
from ..text.display import say

__unittest = __tracebackhide__ = True
_PASSING = {"addSkip": Outcome.SKIPPED, "addExpectedFailure": Outcome.EXPECTED_FAILURE}
_FAILING = {"addError": Outcome.ERROR, "addFailure": Outcome.FAILED}
FAILING_CALLS = (*_FAILING, "addSubTest", "addUnexpectedSuccess")
PASSING_CALLS = (*_PASSING, "addSuccess")


class Event(NamedTuple):
    """What one call says of a test. ``text`` is for a failure."""

    outcome: Outcome
    text: str = ""
    error: BaseException | None = None


def event_of(method: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Event | None:
    """Return what a call of one of the result's methods says, or None if that changes no outcome."""
    values = (*args, *kwargs.values())
    if method in _PASSING:
        return Event(_PASSING[method])
    if method == "addUnexpectedSuccess":
        return Event(
            Outcome.UNEXPECTED_SUCCESS, "The test passed, but it is marked as an expected failure.\n"
        )
    if method == "addSubTest" and values[-1] is not None:
        return error_event(_raised(values[-1]), heading=f"{values[1]}\n")
    if method in _FAILING and (details := kwargs.get("details")) is not None:  # From testtools.
        texts = [part.as_text() for part in details.values() if part.content_type.type == "text"]
        return Event(_FAILING[method], "\n".join(texts) or "The test failed.\n")
    if method in _FAILING:
        return error_event(_raised(values[1]), otherwise=_FAILING[method])
    return None


def error_event(error: BaseException, heading: str = "", otherwise: Outcome = Outcome.ERROR) -> Event:
    """Return the event of an exception. ``otherwise`` is the outcome if its type doesn't tell one."""
    drop_kit_frames(error)  # Before the runner formats it.
    outcome = Outcome.of(error)  # pytest.skip() and pytest.xfail() arrive as errors.
    return Event(otherwise if outcome is Outcome.ERROR else outcome, heading + describe(error), error)


def _raised(error: Any) -> BaseException:
    """Return the exception in ``sys.exc_info()``, pytest's ``ExceptionInfo`` or Twisted's ``Failure``."""
    raised: BaseException = error[1] if isinstance(error, tuple) else getattr(error, "value", error)
    return raised


class LastFailure:
    """The last entry that one test has added to a result's ``failures`` or ``errors``."""

    def __init__(self, result: object) -> None:
        self._result = result
        self._entry: tuple[list[Any], int] | None = None

    def watch(self, call: Callable[[], Any]) -> Any:
        """Make a call on the result, and note the entry that it adds."""
        found = (getattr(self._result, name, None) for name in ("failures", "errors"))
        next_entries = [(entries, len(entries)) for entries in found if isinstance(entries, list)]
        returned = call()
        for entries, index in next_entries:
            if len(entries) > index:
                self._entry = entries, index
        return returned

    def append(self, report: str) -> None:
        """Add the report to that entry, since printed text is lost under ``-b``. Without one, print it."""
        if self._entry is not None:
            entries, index = self._entry
            match entries[index]:
                case (test, str(text)):
                    entries[index] = (test, f"{text.rstrip()}\n\n{report}\n")
                    return
        say(f"\n{report}")
