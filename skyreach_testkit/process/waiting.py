"""The things that a test can wait for while a program runs, and the one loop that waits."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Generic, Protocol, TypeAlias, TypeVar

from ..system import clocks
from ..text.display import brief, clip
from ..text.predicates import refuse_unfinished
from .job import Job
from .result import SHOWN_LINES, CommandTimeout, showing, whole_screen
from .unread import Unread

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator

__unittest = True

ScreenTest: TypeAlias = str | re.Pattern[str] | Callable[[str], object]
_Found = TypeVar("_Found", covariant=True)
_Answer = TypeVar("_Answer")

_PAUSE_FOR_OUTPUT = 0.2  # A predicate on the screen may depend on other things too.
_PAUSE_FOR_OTHER_THINGS = 0.02
_SHOWN_CHARACTERS = 200


class Awaited(Protocol[_Found]):
    """Something that has not happened yet."""

    @property
    def follows_output(self) -> bool:
        """Whether it is worth looking again as soon as the program prints."""

    @property
    def last_error(self) -> Exception | None:
        """The last that was taken for "not yet"."""

    def look(self) -> _Found | None: ...

    def describe(self) -> str:
        """What was waited for, and what was there instead."""


def wait_for(
    awaited: Awaited[_Answer], job: Job, timeout: float | None, on_exit: Callable[[], None]
) -> _Answer:
    """A look holds no lock, since a predicate may need the program's output to be read meanwhile."""
    deadline = clocks.monotonic() + (math.inf if timeout is None else timeout)
    while True:
        began = clocks.monotonic()
        has_exited = job.result is not None
        printed_at = job.streams.output.last_printed_at
        if (found := awaited.look()) is not None:
            return found
        now = clocks.monotonic()
        if has_exited:
            on_exit()
            message = f"the program exited while the test waited for {awaited.describe()}\n\n{job.result}"
            raise showing(job.result, AssertionError(message)) from awaited.last_error
        if timeout is not None and now >= deadline:
            with job.lock:
                so_far = job.result_so_far() if job.result is None else None
            if so_far is not None:
                raise CommandTimeout(so_far, timeout, awaited.describe()) from awaited.last_error
        elif awaited.follows_output:
            _pause_for_output(job, printed_at, min(now + _PAUSE_FOR_OUTPUT, deadline))
            # A pattern has to be searched for from the start each time. Leaving three times as long
            # between looks as they take keeps their total in proportion to the output.
            job.wait(min(now + 3 * (now - began), deadline) - clocks.monotonic())
        else:
            job.wait(min(_PAUSE_FOR_OTHER_THINGS, deadline - now))


def _pause_for_output(job: Job, printed_at: float | None, until: float) -> None:
    job.wait(until - clocks.monotonic(), or_until=lambda: job.streams.output.last_printed_at != printed_at)


class AwaitedText:
    """For ``expect``."""

    follows_output = True
    last_error = None

    def __init__(self, wanted: str | re.Pattern[str], job: Job, unread: dict[str, Unread]) -> None:
        if not isinstance(wanted, str) and not _is_text_pattern(wanted):
            raise TypeError(f"expect takes text or a compiled text pattern, not {brief(wanted)}")
        self._wanted = wanted
        self._job = job
        self._unread = unread

    @property
    def is_always_met(self) -> bool:
        return not (self._wanted if isinstance(self._wanted, str) else self._wanted.pattern)

    def look(self) -> re.Match[str] | None:
        job = self._job
        with job.lock:  # Or the output could move into the result meanwhile.
            for name, unread in self._unread.items():
                printed = job.result._printed(name) if job.result else job.streams.output.kept[name]
                if match := unread.take(self._pattern(unread), printed, final=job.result is not None):
                    return match
        return None

    def _pattern(self, unread: Unread) -> re.Pattern[str]:
        if not isinstance(self._wanted, str):
            return self._wanted
        text = self._wanted.replace("\r\n", "\n") if unread.is_terminal else self._wanted
        return re.compile(re.escape(text))

    def describe(self) -> str:
        seen = []
        for name, unread in self._unread.items():
            if text := unread.text:
                source = "the terminal" if unread.is_terminal else name
                dots = "..." if len(text) > _SHOWN_CHARACTERS else ""
                seen.append(f"Since the last match, {source} had {dots}{text[-_SHOWN_CHARACTERS:]!r}")
        return "\n".join([brief(self._wanted), *(seen or ["Nothing was printed since the last match."])])


class _Predicate(Generic[_Answer]):
    """A test's function, for which some errors mean "not yet"."""

    def __init__(self, function: Callable[..., _Answer], not_yet: tuple[type[Exception], ...]) -> None:
        self.name: str = getattr(function, "__name__", None) or brief(function)
        self.last_error: Exception | None = None
        self._function = function
        self._not_yet = not_yet
        self._raised_last_time = False
        self._returned_only_none: bool | None = None  # None until it has returned.

    def ask(self, *arguments: str) -> _Answer | None:
        """Its answer, if that is true."""
        try:
            answer = self._function(*arguments)
        except self._not_yet as error:
            self.last_error = error
            self._raised_last_time = True
            return None
        refuse_unfinished(answer, self._function)
        self._raised_last_time = False
        self._returned_only_none = answer is None and self._returned_only_none is not False
        return answer if answer else None

    def explanations(self) -> list[str]:
        lines = []
        if self._returned_only_none and not self._raised_last_time:
            # This can't count as success, since it is also how re.search says no.
            lines.append("It returned None, which means not yet. If it only asserts, make it return True.")
        if (error := self.last_error) is not None:
            when = "It last" if self._raised_last_time else "Earlier it"
            message = clip(str(error).encode(errors="backslashreplace"), SHOWN_LINES)
            lines.append(f"{when} raised {type(error).__name__}: {message}".removesuffix(": "))
        return lines


class AwaitedScreen:
    """For ``expect_screen``."""

    follows_output = True

    def __init__(self, wanted: ScreenTest, terminal: Emulator, styled: bool, env: Mapping[str, str]) -> None:
        self._wanted = wanted
        self._terminal = terminal
        self._styled = styled
        self._colour_is_off = "NO_COLOR" in env or env.get("FORCE_COLOR") == "0"
        self._test = _Predicate(_screen_test(wanted), not_yet=(AssertionError, IndexError))

    @property
    def last_error(self) -> Exception | None:
        return self._test.last_error

    @property
    def is_always_met(self) -> bool:
        if isinstance(self._wanted, str):
            return _holds("", self._wanted)
        return isinstance(self._wanted, re.Pattern) and not self._wanted.pattern

    def look(self) -> str | None:
        screen = self._screen()
        return None if self._test.ask(screen) is None else screen

    def _screen(self) -> str:
        return self._terminal.visible_markup() if self._styled else self._terminal.visible()

    def describe(self) -> str:
        wanted = self._wanted
        terminal = self._terminal
        if callable(wanted):
            lines = [f"{self._test.name} on the screen", *self._test.explanations()]
        else:
            lines = [f"{brief(wanted)} on the screen"]
        unwrapped = terminal.unwrapped_markup() if self._styled else terminal.view().screen
        if isinstance(wanted, str) and wanted in unwrapped and not _holds(self._screen(), wanted):
            lines.append("It wraps to another row: give size= more columns.")
        if self._styled and "[/]" in unwrapped:
            lines += ["[styled screen]", whole_screen(unwrapped, SHOWN_LINES)]
        elif self._styled:
            lines.append("Nothing on the screen has a style.")
        if self._styled and self._colour_is_off:
            lines.append("To let a program use colour, pass env={'NO_COLOR': None, 'FORCE_COLOR': None}.")
        return "\n".join(lines)


def _screen_test(wanted: ScreenTest) -> Callable[[str], object]:
    if isinstance(wanted, str):
        return lambda screen: _holds(screen, wanted)
    if isinstance(wanted, re.Pattern) and _is_text_pattern(wanted):
        return wanted.search
    if callable(wanted):
        return wanted
    raise TypeError(f"expect_screen takes text, a compiled text pattern or a function, not {brief(wanted)}")


def _holds(screen: str, wanted: str) -> bool:
    """The screen has lost its trailing blanks, so at the end of a row the text's spaces need no match."""
    text = re.sub(r"(?<! ) *\r?\n", "\n", wanted)
    return text in screen + "\n" or text.rstrip(" ") + "\n" in screen + "\n"


def _is_text_pattern(wanted: object) -> bool:
    return isinstance(wanted, re.Pattern) and isinstance(wanted.pattern, str)


class AwaitedCondition(Generic[_Answer]):
    """For ``wait_until``."""

    follows_output = False

    def __init__(self, predicate: Callable[[], _Answer]) -> None:
        if not callable(predicate):
            raise TypeError(
                f"wait_until takes a function to call again and again, not {brief(predicate)}: "
                "put lambda: before the expression"
            )
        self._test = _Predicate(predicate, not_yet=(OSError, AssertionError))

    @property
    def last_error(self) -> Exception | None:
        return self._test.last_error

    def look(self) -> _Answer | None:
        return self._test.ask()

    def describe(self) -> str:
        return "\n".join([f"{self._test.name} to return something true", *self._test.explanations()])
