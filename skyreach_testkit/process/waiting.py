"""The things that a test can wait for while a program runs, and the one loop that waits."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, Protocol, TypeAlias, TypeVar

from ..system import clocks
from ..system.line_ends import OutputDecoder
from ..terminal.pty import plain_so_far, plain_text
from ..text.contains import Contains, parts_of
from ..text.display import brief, clip
from ..text.hiding import hidden
from ..text.predicates import refuse_unfinished
from .echoes import Echoes
from .job import Job
from .result import SHOWN_LINES, CommandTimeout, showing, whole_screen
from .settling import steps_until_frame_ends
from .wiring import Wiring

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator

__unittest = __tracebackhide__ = True

ScreenTest: TypeAlias = str | re.Pattern[str] | Callable[[str], object]
_Found = TypeVar("_Found", covariant=True)
_Answer = TypeVar("_Answer")

_PAUSE_FOR_OUTPUT = 0.2  # A predicate on the screen may depend on other things too.
_PAUSE_FOR_OTHER_THINGS = 0.02
_LONGEST_REDRAW = 0.03
_SHOWN_CHARACTERS = 200
_MOST_SEARCHED_FOR_SECRETS = 100_000
_SHORT = 16384  # So many characters cost next to nothing to copy.
# Anchors, looks behind and changes of flags. Those of the second kind take a line's start for the text's.
_LOOKS_BACK = re.compile(r"(\\A|\(\?<|\(\?\w*-)|(\\[bB]|\^)|\\.|\[\^", re.DOTALL)


class Awaited(Protocol[_Found]):
    """Something that has not happened yet."""

    @property
    def follows_output(self) -> bool:
        """Whether it is worth looking again as soon as the program prints."""

    @property
    def last_error(self) -> Exception | None:
        """The last exception from a predicate that was taken to mean "not yet"."""

    def look(self) -> _Found | None:
        """Return what was waited for, or None if it isn't there yet."""

    def describe(self) -> str:
        """Say what was waited for, and what was there instead."""


def wait_for(
    awaited: Awaited[_Answer], job: Job, timeout: float | None, on_exit: Callable[[], None]
) -> _Answer:
    """Look until the thing is there, and return it. Raise if the program exits or the time runs out."""
    # A look holds no lock, since a predicate may need the program's output to be read meanwhile.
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


class Unread:
    """The text of one stream that no ``expect`` has consumed.

    A long backlog is searched where it lies, since a copy for each ``expect`` would take quadratic time.
    """

    def __init__(self, is_terminal: bool) -> None:
        self.is_terminal = is_terminal
        self._text = ""
        self._start = 0
        self._decoder = OutputDecoder()
        self._taken = 0
        self._has_all = False
        self._held_back = ""
        self._last_miss: object = None

    @property
    def text(self) -> str:
        return self._text[self._start :]

    def echoed_line(self, match: re.Match[str], stream: bytes | bytearray, echoes: Echoes) -> str | None:
        """Return the longer typed line in whose echo the match that was just taken lies, if any."""
        return echoes.line_around(match[0], stream, self._taken, len(self._text) - self._start)

    def take(self, pattern: re.Pattern[str], stream: bytes | bytearray, final: bool) -> re.Match[str] | None:
        """Consume up to the end of the first match. ``final`` means that the stream won't grow."""
        attempt = (pattern, len(stream), final)
        if attempt == self._last_miss:
            return None
        # Adding new output copies the backlog, so that waits until the backlog has no match to give.
        match = self._search_backlog(pattern) if final == self._has_all else None
        if match is None:
            self._catch_up(stream, final)
            match = pattern.search(self._text)
        if match is None:
            self._last_miss = attempt
        else:
            self._last_miss = None
            self._start += match.end()
        return match

    def _catch_up(self, stream: bytes | bytearray, final: bool) -> None:
        """Decode what the stream has gained, add it to the text, and drop what was consumed."""
        data = stream[self._taken :]
        self._taken += len(data)
        self._has_all = final
        text = self._held_back + self._decoder.decode(data, final)
        if self.is_terminal and final:
            text = plain_text(text)
            self._held_back = ""
        elif self.is_terminal:
            text, self._held_back = plain_so_far(text)
        self._text = self.text + text
        self._start = 0

    def _search_backlog(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Search a long backlog without copying it. None means that an ordinary search has to decide."""
        text = self._text
        start = self._start
        if len(text) - start < _SHORT or not start or _looks_back(pattern, text[start - 1]):
            return None
        found = pattern.search(text, start)
        if found is None or found.end() + _SHORT > len(text):
            return None
        # Its positions have to count from the start of the unread text, so it is found again in an excerpt.
        match = pattern.search(text[start : found.end() + _SHORT])
        spans = tuple((a - start, b - start) if a >= 0 else (a, b) for a, b in found.regs)
        return match if match and match.regs == spans else None


def _looks_back(pattern: re.Pattern[str], previous: str) -> bool:
    """Whether the pattern could tell the place after this character from the start of a text."""
    for always, anchor in _LOOKS_BACK.findall(pattern.pattern):
        if always or (anchor and previous != "\n"):
            return True
        if anchor == "^" and not pattern.flags & re.MULTILINE:
            return True
    return False


def unread_streams(wiring: Wiring) -> dict[str, Unread]:
    """Make an ``Unread`` for each output that a program has, under its name in ``Output``."""
    unread = {"stdout": Unread(is_terminal=False)}
    if not wiring.stderr_is_merged:
        unread["stderr"] = Unread(is_terminal=False)
    if wiring.tty:
        unread[wiring.terminal_output] = Unread(is_terminal=True)
    return unread


class AwaitedText:
    """Text in any of a program's streams, which ``expect`` waits for."""

    follows_output = True
    last_error = None

    def __init__(
        self, wanted: str | re.Pattern[str], job: Job, unread: dict[str, Unread], echoes: Echoes
    ) -> None:
        if not isinstance(wanted, str) and not _is_text_pattern(wanted):
            raise TypeError(f"expect takes text or a compiled text pattern, not {brief(wanted)}")
        self._wanted = wanted
        self._job = job
        self._unread = unread
        self._echoes = echoes
        self.echoed_line: str | None = None  # The longer line in whose echo the match lies.

    @property
    def is_always_met(self) -> bool:
        return not (self._wanted if isinstance(self._wanted, str) else self._wanted.pattern)

    def look(self) -> re.Match[str] | None:
        job = self._job
        with job.lock:  # Or the output could move into the result meanwhile.
            for name, unread in self._unread.items():
                printed = job.printed(name)
                if match := unread.take(self._pattern(unread), printed, final=job.result is not None):
                    if unread.is_terminal:
                        self.echoed_line = unread.echoed_line(match, printed, self._echoes)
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
            if text := hidden(unread.text[-_MOST_SEARCHED_FOR_SECRETS:]):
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
        """Call the function. Return its answer if that is true, and otherwise None."""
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
        """Return lines for a failure's message, which say why the function never answered."""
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
    """A state of the terminal's screen, which ``expect_screen`` waits for."""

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

    def finished_frame(self, matched: str, job: Job, timeout: float | None) -> str:
        """Let the program finish drawing, and return the latest screen that still matches."""
        seen = matched
        matched_at = clocks.monotonic()
        for _ in steps_until_frame_ends(job, timeout):
            if (screen := self._screen()) != seen:
                seen = screen
                # The wait has succeeded, so a screen that the test's function can't read is just no match.
                with contextlib.suppress(Exception):
                    if self._test.ask(screen) is not None:
                        matched = screen
            if seen == matched:
                matched_at = clocks.monotonic()
            elif clocks.monotonic() - matched_at > _LONGEST_REDRAW:
                break  # The program has moved on, and the test may want to see what comes next.
        return matched

    def _screen(self) -> str:
        return self._terminal.visible_markup() if self._styled else self._terminal.visible()

    def describe(self) -> str:
        wanted = self._wanted
        terminal = self._terminal
        missing = [text for text in _texts_in(wanted) if not _holds(self._screen(), text)]
        if missing:
            lines = [f"{' and '.join(map(brief, missing))} on the screen"]
        elif callable(wanted):
            lines = [f"{self._test.name} on the screen", *self._test.explanations()]
        else:
            lines = [f"{brief(wanted)} on the screen"]
        unwrapped = terminal.unwrapped_markup() if self._styled else terminal.view().screen
        if any(text in unwrapped for text in missing):
            lines.append("It wraps to another row: give size= more columns.")
        if self._styled and "[/]" in unwrapped:
            lines += ["[styled screen]", whole_screen(unwrapped, SHOWN_LINES)]
        elif self._styled:
            lines.append("Nothing on the screen has a style.")
        if self._styled and self._colour_is_off:
            lines.append("To let a program use colour, pass env={'NO_COLOR': None}.")
        return "\n".join(lines)


def _screen_test(wanted: ScreenTest) -> Callable[[str], object]:
    if isinstance(wanted, (str, Contains)):
        return lambda screen: all(_holds(screen, text) for text in _texts_in(wanted))
    if isinstance(wanted, re.Pattern) and _is_text_pattern(wanted):
        return wanted.search
    if callable(wanted):
        return wanted
    raise TypeError(f"expect_screen takes text, a compiled text pattern or a function, not {brief(wanted)}")


def _texts_in(wanted: ScreenTest) -> Sequence[str]:
    """Return the literal texts that the screen must hold. A pattern or a function has none."""
    if isinstance(wanted, Contains):
        return parts_of(wanted)
    return [wanted] if isinstance(wanted, str) else []


def _holds(screen: str, wanted: str) -> bool:
    """Tell whether the text is on the screen."""
    # The screen has lost its trailing blanks, so at the end of a row the text's spaces need no match.
    text = re.sub(r"(?<! ) *\r?\n", "\n", wanted)
    return text in screen + "\n" or text.rstrip(" ") + "\n" in screen + "\n"


def _is_text_pattern(wanted: object) -> bool:
    return isinstance(wanted, re.Pattern) and isinstance(wanted.pattern, str)


class AwaitedCondition(Generic[_Answer]):
    """A true answer from a function of the test's, which ``wait_until`` waits for."""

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
