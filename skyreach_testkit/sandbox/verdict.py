"""The failures and warnings of one test that come from the kit."""

from collections.abc import Callable

from .options import LiveSettings
from .origin import Origin

__unittest = __tracebackhide__ = True


class Verdict:
    """Holds each failure that can't be raised where it is found, until the test ends."""

    def __init__(self, origin: Origin, settings: LiveSettings) -> None:
        self._origin = origin
        self._settings = settings
        self._problems: list[str] = []
        self._sources: list[Callable[[], str]] = []

    def failure(self, message: str) -> BaseException:
        """The error that fails this test."""
        return self._settings.now().failure_type(message)

    def defer(self, problem: str) -> None:
        self._problems.append(problem)

    def add_source(self, take_problems: Callable[[], str]) -> None:
        """For problems that arise in other threads."""
        self._sources.append(take_problems)

    def take_problems(self) -> str:
        problems = self._problems + [take() for take in self._sources]
        self._problems = []
        return "\n\n".join(filter(None, problems))

    def close(self) -> None:
        self._sources = []
