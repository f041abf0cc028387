"""How a test waits for a running program.

``wait_for`` is the one loop that waits. What it waits for is an ``Awaited``: text in the output, a state of
the screen, or a condition of the test's.
"""

from __future__ import annotations

import abc
import collections
import contextlib
import math
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar, cast

from ..system import clocks, pipes
from ..terminal.plain_text import OutputDecoder, plain_so_far, plain_text
from ..text.display import brief, clip, decode, hidden_excerpt
from ..text.matching import Contains, Lacks, has_own_eq, parts_of, refuse_unfinished
from .job import Job
from .result import SHOWN_LINES, CommandTimeout, showing, transcript, whole_screen
from .settling import pause_for_output, steps_until_frame_ends
from .streams import Wiring

if TYPE_CHECKING:
    from ..terminal.keyboard import Keyboard

ScreenTest: TypeAlias = str | re.Pattern[str] | Callable[[str], object]
_Answer = TypeVar("_Answer")

_PAUSE_FOR_OUTPUT = 0.2  # A predicate on the screen may depend on other things too.
_PAUSE_FOR_OTHER_THINGS = 0.02
_LONGEST_REDRAW = 0.03
_SHOWN_CHARACTERS = 200
_MOST_SEARCHED_FOR_SECRETS = 100_000
_SHORT = 16384  # So many characters cost next to nothing to copy.
# Anchors, looks behind and changes of flags. Those of the second kind take a line's start for the text's.
_LOOKS_BACK = re.compile(r"(\\A|\(\?<|\(\?\w*-)|(\\[bB]|\^)|\\.|\[\^", re.DOTALL)


class Awaited(abc.ABC, Generic[_Answer]):
    """Something that has not happened yet."""

    follows_output = True  # It is worth looking again as soon as the program prints.
    last_error: Exception | None = None  # From a function of the test's, where it meant "not yet".

    @abc.abstractmethod
    def look(self) -> _Answer | None:
        """Return what was waited for, or None if it isn't there yet."""

    @abc.abstractmethod
    def describe(self) -> str:
        """Say what was waited for, and what was there instead."""

    def confirm(self, found: _Answer) -> _Answer | None:
        """Return the final form of what a look has found, or None if the wait has to go on after all."""
        return found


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
        found = awaited.look()
        now = clocks.monotonic()
        if found is not None and (found := awaited.confirm(found)) is not None:
            return found
        if has_exited:
            on_exit()
            message = f"the program exited while the test waited for {awaited.describe()}"
            raise failure(job, message) from awaited.last_error
        if timeout is not None and now >= deadline:
            with job.lock:
                so_far = job.result_so_far() if job.result is None else None
            if so_far is not None:
                raise CommandTimeout(so_far, timeout, awaited.describe()) from awaited.last_error
        elif awaited.follows_output:
            pause_for_output(job, printed_at, min(now + _PAUSE_FOR_OUTPUT, deadline))
            # A pattern has to be searched for from the start each time. Leaving three times as long
            # between looks as they take keeps their total in proportion to the output.
            job.wait(min(now + 3 * (now - began), deadline) - clocks.monotonic())
        else:
            job.wait(min(_PAUSE_FOR_OTHER_THINGS, deadline - now))


def failure(job: Job, message: str) -> AssertionError:
    """Return an error with this message and the program's transcript so far."""
    result = job.latest_result()
    return showing(result, AssertionError(f"{message}\n\n{transcript(result)}"))


# Text in the output, for expect.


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
        self._last_miss = None if match else attempt
        if match:
            self._start += match.end()
        return match

    def _catch_up(self, stream: bytes | bytearray, final: bool) -> None:
        """Decode what the stream has gained, add it to the text, and drop what was consumed."""
        data = stream[self._taken :]
        self._taken += len(data)
        self._has_all = final
        text = self._held_back + self._decoder.decode(data, final)
        if self.is_terminal:
            text, self._held_back = (plain_text(text), "") if final else plain_so_far(text)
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


class AwaitedText(Awaited[re.Match[str]]):
    """Text in any of a program's streams, which ``expect`` waits for."""

    def __init__(
        self, wanted: str | re.Pattern[str], job: Job, unread: dict[str, Unread], echoes: Echoes
    ) -> None:
        if not isinstance(wanted, str) and not _is_text_pattern(wanted):
            raise TypeError(f"expect takes text or a compiled text pattern, not {brief(wanted)}")
        self._wanted = wanted
        self._job = job
        self._unread = unread
        self._echoes = echoes
        self.stream = ""  # The name of the one that has the match.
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
                    self.stream = name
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
            if text := hidden_excerpt(unread.text[-_MOST_SEARCHED_FOR_SECRETS:]):
                source = "the terminal" if unread.is_terminal else name
                dots = "..." if len(text) > _SHOWN_CHARACTERS else ""
                seen.append(f"Since the last match, {source} had {dots}{text[-_SHOWN_CHARACTERS:]!r}")
        return "\n".join([brief(self._wanted), *(seen or ["Nothing was printed since the last match."])])


# The echo of a line that the test typed, which expect must not take for the program's answer.

_REMEMBERED_LINES = 20
_LONGEST_PROMPT = 1000
_FARTHEST_ECHO = 1 << 18  # Once so many bytes have followed a line, its echo is no longer sought.


class _Line(NamedTuple):
    """A line that was typed, and the state of the terminal when the typing began."""

    text: str
    position: int  # The number of bytes that the terminal had got.
    prompt: str  # What stood before the cursor.
    mode: pipes.Mode
    is_before_output: bool


class Echoes:
    """The last lines that were typed at one terminal. ``printed`` is always all of that terminal's output."""

    def __init__(self) -> None:
        self._lines: collections.deque[_Line] = collections.deque(maxlen=_REMEMBERED_LINES)
        self._unfinished: _Line | None = None

    def note_typing(self, typed: bytes, printed: bytes | bytearray, position: int, mode: pipes.Mode) -> None:
        """Remember what was typed when the output had that length."""
        before = _plain(printed[max(position - _LONGEST_PROMPT, 0) : position])
        fresh = _Line("", position, re.split("[\r\n]", before)[-1], mode, is_before_output=not before)
        line = self._unfinished or fresh
        typed = re.sub(rb"\x1b\[20[01]~", b"", typed)  # A paste's brackets have no echo.
        *finished, rest = re.split("[\r\n]", decode(typed))
        for text in finished:
            # In raw mode the program may draw an echo of its own, as a line editor does.
            if line.mode.echoes or line.mode.is_raw:
                self._lines.append(line._replace(text=line.text + text))
            line = fresh
        self._unfinished = line._replace(text=(line.text + rest)[:_FARTHEST_ECHO]) if rest else None

    def line_around(self, matched: str, printed: bytes | bytearray, end: int, following: int) -> str | None:
        """Return the longer line in whose echo a match lies, if there is one.

        The search covered ``end`` bytes of the output, and ``following`` characters came after the match.
        """
        part = matched.rstrip()
        for line in list(self._lines):
            is_longer = part.strip() and part in line.text and part.strip() != line.text.strip()
            if not is_longer or not 0 < end - line.position <= _FARTHEST_ECHO:
                continue
            since = _plain(printed[line.position : end])
            start = len(since) - following - len(matched)
            if start < 0:
                continue
            if f"{line.text}\n" in since[:start]:
                self._lines.remove(line)  # Its echo is over, so this is the program's own output.
            elif self._is_echo(line, *_as_redrawn(printed[line.position : end], start), part):
                return line.text
        return None

    def _is_echo(self, line: _Line, before: str, after: str, part: str) -> bool:
        """Tell whether the place between ``before`` and ``after``, where ``part`` starts, is in the echo."""
        row = (line.prompt + before).rpartition("\n")[2]
        # The echo may have arrived only in part, and an editor may draw the line anew for each key.
        drawn = after.partition("\n")[0]
        if line.prompt:
            drawn = drawn.partition(line.prompt)[0] if line.prompt not in line.text else drawn
        prompts = {each.prompt for each in self._lines}
        for found in re.finditer(re.escape(part), line.text):
            head, tail = line.text[: found.start()], line.text[found.start() :]
            if row.endswith(head) and (tail.startswith(drawn.rstrip()) or drawn.startswith(tail)):
                # A program that draws its own echo puts it after a prompt. Elsewhere, it is an answer.
                lead = row.removesuffix(head)
                is_after_prompt = lead in prompts or lead.endswith(tuple(prompts - {""}))
                # A line that is typed ahead of the first prompt follows one that nobody has seen yet.
                is_typed_ahead = line.is_before_output and "\n" not in before
                if line.mode.echoes or is_after_prompt or is_typed_ahead:
                    return True
        return False


def _plain(data: bytes | bytearray) -> str:
    return plain_so_far(decode(bytes(data)))[0]


def _as_redrawn(data: bytes | bytearray, position: int) -> tuple[str, str]:
    """Split the plain text at that position, and leave out what the cursor went back to draw over.

    Python's REPL draws a word again once it knows its colour.
    """
    pieces = [b"0", *re.split(rb"\x1b\[(\d{1,4})D", bytes(data))]
    shown = ""
    split = 0
    for steps_back, text in zip(map(int, pieces[::2]), map(_plain, pieces[1::2]), strict=True):
        if text[:1] not in "\r\n":
            shown = shown[: max(len(shown) - steps_back, shown.rfind("\n") + 1)]
        split = len(shown) + position if position >= 0 else split
        position -= len(text)
        shown += text
    return shown[:split], shown[split:]


# A function of the test's, for wait_until and expect_screen.


class _AwaitedAnswer(Awaited[_Answer]):
    """A true answer from a function of the test's, for which some errors mean "not yet"."""

    def __init__(self, function: Callable[..., Any], not_yet: tuple[type[Exception], ...]) -> None:
        self._name: str = getattr(function, "__name__", None) or brief(function)
        self._function = function
        self._not_yet = not_yet
        self._latest: object = None  # What it last returned or raised.
        self._returned_only_none = True

    def _ask(self, *arguments: str) -> Any:
        """Call the function. Return its answer if that is true, and otherwise None."""
        try:
            self._latest = self._function(*arguments)
        except self._not_yet as error:
            self._latest = self.last_error = error
            return None
        refuse_unfinished(self._latest, self._function)
        self._returned_only_none &= self._latest is None
        return self._latest or None

    def _explanations(self) -> list[str]:
        """Return lines for a failure's message, which say why the function never answered."""
        lines = []
        if self._returned_only_none and self._latest is None:
            # This can't count as success, since it is also how re.search says no.
            lines.append("It returned None, which means not yet. If it only asserts, make it return True.")
        if (error := self.last_error) is not None:
            when = "It last" if error is self._latest else "Earlier it"
            message = clip(str(error).encode(errors="backslashreplace"), SHOWN_LINES)
            lines.append(f"{when} raised {type(error).__name__}: {message}".removesuffix(": "))
        return lines


class AwaitedCondition(_AwaitedAnswer[_Answer]):
    """A true answer from a function of the test's, which ``wait_until`` waits for."""

    follows_output = False

    def __init__(self, predicate: Callable[[], _Answer | None]) -> None:
        if not callable(predicate):
            raise TypeError(
                f"wait_until takes a function to call again and again, not {brief(predicate)}: "
                "put lambda: before the expression"
            )
        super().__init__(predicate, not_yet=(OSError, AssertionError))

    def look(self) -> _Answer | None:
        return cast("_Answer | None", self._ask())

    def describe(self) -> str:
        return "\n".join([f"{self._name} to return something true", *self._explanations()])


class AwaitedScreen(_AwaitedAnswer[str]):
    """A state of the terminal's screen, which ``expect_screen`` waits for once the program has its input.

    A match that came after that input counts, however briefly it shows. One that was there before it counts
    only if it outlasts the program's answer, and so does any match of a ``Lacks``.
    """

    def __init__(
        self,
        wanted: ScreenTest,
        job: Job,
        keyboard: Keyboard,
        styled: bool,
        timeout: float | None,
    ) -> None:
        self._wanted = wanted
        self._job = job
        self._keyboard = keyboard
        self._styled = styled
        self._timeout = timeout
        self._has_missed = False
        super().__init__(_screen_test(wanted), not_yet=(AssertionError, IndexError))

    @property
    def is_always_met(self) -> bool:
        if isinstance(self._wanted, str):
            return _holds("", self._wanted)
        return isinstance(self._wanted, re.Pattern) and not self._wanted.pattern

    def look(self) -> str | None:
        screen = self._screen()
        if self._ask(screen) is not None:
            return screen
        self._has_missed = True
        return None

    def confirm(self, found: str) -> str | None:
        """Let the program finish drawing, and return the latest screen that still matches."""
        awaits_answer = self._keyboard.time_left_to_answer() > 0 and self._has_to_last()
        seen = None
        found_at = clocks.monotonic()
        for _ in steps_until_frame_ends(self._job, self._timeout, self._keyboard if awaits_answer else None):
            if (screen := self._screen()) != seen and self._matches(screen):
                found = screen
            seen = screen
            if seen == found:
                found_at = clocks.monotonic()
            elif clocks.monotonic() - found_at > _LONGEST_REDRAW:
                break  # The program has moved on, and the test may want to see what comes next.
        return None if seen != found and self._has_to_last() else found

    def _has_to_last(self) -> bool:
        """Tell whether a match counts only if the finished frame has it too.

        That is so if the screen has matched, as far as is known, ever since before the last input.
        """
        if isinstance(self._wanted, Lacks):
            return True  # A screen that isn't drawn yet, or was just cleared, lacks everything.
        before = self._keyboard.screen_before_input
        return not self._has_missed and before is not None and self._matches(before.text(self._styled))

    def _matches(self, screen: str) -> bool:
        """Ask about a screen besides the one that was found. If the test's function fails, that is a no."""
        with contextlib.suppress(Exception):
            return self._ask(screen) is not None
        return False

    def _screen(self) -> str:
        return self._keyboard.emulator.picture().text(self._styled)

    def describe(self) -> str:
        from ..terminal.styles import markup  # Only now, so that other commands don't pay for it.

        wanted = self._wanted
        missing = [text for text in _texts_in(wanted) if not _holds(self._screen(), text)]
        if missing:
            lines = [f"{' and '.join(map(brief, missing))} on the screen"]
        elif callable(wanted) and not isinstance(wanted, Lacks):
            lines = [f"{self._name} on the screen", *self._explanations()]
        else:
            lines = [f"{brief(wanted)} on the screen"]
        view = self._keyboard.emulator.view()
        unwrapped = markup(view.marked_screen).rstrip("\n") if self._styled else view.screen
        if any(text in unwrapped for text in missing):
            lines.append("It wraps to another row: give size= more columns.")
        elif not callable(wanted) or missing:
            everything = markup(view.marked_text) if self._styled else view.text
            if self._function(everything) and not self._function(unwrapped):
                lines.append("It was printed, but has scrolled off the screen: wait for it with expect.")
        if self._styled and "[/]" in unwrapped:
            lines += ["[styled screen]", whole_screen(unwrapped, SHOWN_LINES)]
        elif self._styled:
            lines.append("Nothing on the screen has a style.")
        return "\n".join(lines)


def _screen_test(wanted: ScreenTest) -> Callable[[str], object]:
    if isinstance(wanted, (str, Contains)):
        return lambda screen: all(_holds(screen, text) for text in _texts_in(wanted))
    if isinstance(wanted, Lacks):
        return lambda screen: not any(_holds(screen, part) for part in parts_of(wanted))
    if isinstance(wanted, re.Pattern) and _is_text_pattern(wanted):
        return wanted.search
    # Called, a class of dirty-equals gives an object that is always true.
    if callable(wanted) and not (isinstance(wanted, type) and has_own_eq(wanted)):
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
