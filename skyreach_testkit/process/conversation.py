"""A program that the test talks to while it runs."""

from __future__ import annotations

import math
import os
import re
import signal
from collections.abc import Callable
from types import EllipsisType
from typing import TYPE_CHECKING, TypeVar

from ..system import clocks
from ..text.arguments import as_bytes
from ..text.display import brief
from ..text.predicates import refuse_unfinished
from . import tree
from .job import Job
from .result import CommandResult, CommandTimeout, Ending, OutputLimitExceeded
from .runner import Runner, checked_timeout
from .unnoticed import unnoticed_exit
from .unread import Unread

if TYPE_CHECKING:
    from ..terminal.emulator import Emulator

__unittest = True

_Found = TypeVar("_Found")


class Process:
    """A running program, from ``spawn``. Leaving its ``with`` block ends it."""

    def __init__(self, runner: Runner, job: Job, timeout: float | None) -> None:
        self._runner, self._job, self._timeout = runner, job, timeout
        self._tty = job.streams.wiring.tty
        self._unread = (Unread(self._tty), Unread(self._tty))
        self._owner = os.getpid()
        self._stdin_closed = False
        self._told_of_flood = False
        self._told_of_exit = False
        self._sent_signals: set[int] = set()
        self._gave_pid = False

    @property
    def pid(self) -> int:
        assert self._job.popen is not None
        self._gave_pid = True
        return self._job.popen.pid

    @property
    def screen(self) -> str:
        """The terminal's visible rows, without trailing blanks."""
        return self._terminal("screen").visible()

    def __enter__(self) -> Process:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if os.getpid() != self._owner:
            return  # A forked child is leaving the block.
        if error_type is None:
            self._job.let_settle()
        self._runner.end(self._job, Ending.BY_THE_TEST)
        if error_type is None and not self._told_of_flood:
            self._raise_if_broken()

    def expect(
        self, text_or_pattern: str | re.Pattern[str], timeout: float | EllipsisType | None = ...
    ) -> re.Match[str]:
        """Wait for text on either stream, and consume that stream up to the end of the match."""
        pattern, job = self._pattern(text_or_pattern), self._job

        def look() -> re.Match[str] | None:
            result, (out, err) = job.result, self._unread
            stdout = result.stdout_bytes if result else job.streams.stdout
            stderr = result.stderr_bytes if result else job.streams.stderr
            return out.take(pattern, stdout, bool(result)) or err.take(pattern, stderr, bool(result))

        return self._wait_for(look, lambda: self._missed(text_or_pattern), timeout)

    def expect_screen(
        self,
        text_or_pattern_or_predicate: str | re.Pattern[str] | Callable[[str], object],
        timeout: float | EllipsisType | None = ...,
    ) -> str:
        """Wait until the screen holds the text, matches the pattern or satisfies the predicate. Return it."""
        terminal, wanted = self._terminal("expect_screen"), text_or_pattern_or_predicate
        is_met = _screen_test(wanted)
        name = getattr(wanted, "__name__", None) or brief(wanted)

        def look() -> str | None:
            screen = terminal.visible()
            answer = is_met(screen)
            refuse_unfinished(answer, wanted)
            return screen if answer else None

        def missed() -> str:
            wraps = isinstance(wanted, str) and wanted in terminal.view().screen and look() is None
            return f"{name} on the screen" + "\nIt wraps to another row: give size= more columns." * wraps

        return self._wait_for(look, missed, timeout)

    def _wait_for(
        self,
        look: Callable[[], _Found | None],
        missed: Callable[[], str],
        timeout: float | EllipsisType | None,
    ) -> _Found:
        job, limit = self._job, checked_timeout(timeout, self._timeout)
        deadline = clocks.monotonic() + (math.inf if limit is None else limit)
        with job.changed:
            while True:
                began, result = clocks.monotonic(), job.result
                if (found := look()) is not None:
                    return found
                if result is not None:
                    self._tell_of_exit()
                    raise AssertionError(
                        f"the program exited while the test waited for {missed()}\n\n{result}"
                    )
                now = clocks.monotonic()
                if limit is not None and now >= deadline:
                    raise CommandTimeout(job.result_so_far(), limit, missed())
                job.changed.wait(None if limit is None else deadline - now)
                # A pattern has to be searched for from the start each time. Leaving three times as long
                # between looks as they take keeps their total in proportion to the output.
                next_look = min(now + 3 * (now - began), deadline)
                job.changed.wait_for(lambda: job.result is not None, next_look - clocks.monotonic())

    def press(self, *keys: str) -> None:
        """Press keys by name, such as ``Enter``, ``Up``, ``F5`` or ``Ctrl-C``."""
        from ..terminal.keys import key_code

        application_keys = self._terminal("press").application_keys
        self.send("".join([key_code(key, application_keys) for key in keys]))

    def send(self, data: str | bytes) -> None:
        """Write to the program's stdin. This never blocks."""
        encoded = as_bytes(data, "what is sent")
        if self._stdin_closed:
            raise ValueError("can't send after close_stdin()")
        if self._job.streams.wiring.input is not None and not self._tty:
            raise ValueError("can't send, since stdin ends after input=: leave that out, and send it instead")
        if self._job.result is not None:
            self._tell_of_exit()
            raise AssertionError(f"the program exited before {brief(data)} was sent\n\n{self._job.result}")
        if self._tty and b"\x03" in encoded:
            self._sent_signals.add(signal.SIGINT)
        if self._tty and b"\x1c" in encoded:
            self._sent_signals.add(signal.SIGQUIT)
        self._job.streams.send(encoded)

    def send_line(self, text: str) -> None:
        """Send text and Enter, which on a terminal is a carriage return."""
        self.send(as_bytes(text, "a line") + (b"\r" if self._tty else b"\n"))

    def send_signal(self, sig: int) -> None:
        """Signal the program itself, unless it has exited."""
        assert self._job.popen is not None
        if not tree.has_exited(self._job.popen.pid) and self._job.result is None:
            self._sent_signals.add(sig)
        self._job.popen.send_signal(sig)

    def close_stdin(self) -> None:
        """End the input, which on a terminal means pressing Ctrl-D."""
        if self._tty:
            # After half a line, the first Ctrl-D only hands that half over.
            at_line_start = b"".join(self._job.streams.sent)[-1:] in (b"", b"\r", b"\n", b"\x03", b"\x04")
            self._job.streams.send(b"\x04" if at_line_start else b"\x04\x04")
        else:
            self._stdin_closed = True
            self._job.streams.send(b"", then_close=True)

    def poll(self) -> int | None:
        """Return the exit code, or ``None`` while the program runs. This never waits for it."""
        result = self._job.result
        if result is None:
            return None
        self._tell_of_exit()
        return result.returncode

    def wait(self, timeout: float | EllipsisType | None = ...) -> CommandResult:
        """Wait for the exit and return all the output. On a timeout the program is ended."""
        job, timeout = self._job, checked_timeout(timeout, self._timeout)
        with job.changed:
            exited = job.changed.wait_for(lambda: job.result is not None, timeout)
        if not exited and timeout is not None:
            self._runner.end(job, Ending.TIMED_OUT)
            raise CommandTimeout(job.result or job.result_so_far(), timeout)
        self._tell_of_exit()
        assert job.result is not None
        return job.result

    def _terminal(self, needed_by: str) -> Emulator:
        if self._job.streams.terminal is None:
            raise ValueError(f"{needed_by} needs a terminal: spawn the program with tty=True")
        return self._job.streams.terminal

    def _pattern(self, wanted: str | re.Pattern[str]) -> re.Pattern[str]:
        if isinstance(wanted, str):
            return re.compile(re.escape(wanted.replace("\r\n", "\n") if self._tty else wanted))
        if isinstance(wanted, re.Pattern) and isinstance(wanted.pattern, str):
            return wanted
        raise TypeError(f"expect takes text or a compiled text pattern, not {brief(wanted)}")

    def _missed(self, wanted: str | re.Pattern[str]) -> str:
        names = ("the terminal",) if self._tty else ("stdout", "stderr")
        seen = [
            f"\nSince the last match, {name} had {'...' * (len(unread.text) > 200)}{unread.text[-200:]!r}"
            for name, unread in zip(names, self._unread, strict=False)
            if unread.text
        ]
        return brief(wanted) + ("".join(seen) or "\nNothing was printed since the last match.")

    def _unnoticed_failure(self) -> str:
        """The warning for the end of the test, or nothing."""
        if self._told_of_exit:
            return ""
        self._job.let_settle()
        result = self._job.result
        return unnoticed_exit(result, self._sent_signals, self._gave_pid) if result else ""

    def _tell_of_exit(self) -> None:
        self._told_of_exit = True
        self._raise_if_broken()

    def _raise_if_broken(self) -> None:
        try:
            self._job.raise_if_broken()
        except OutputLimitExceeded:
            self._told_of_flood = True
            raise


def _screen_test(wanted: str | re.Pattern[str] | Callable[[str], object]) -> Callable[[str], object]:
    if isinstance(wanted, str):
        # The screen has lost its trailing blanks, so at the end of a row the text's spaces need no match.
        text = re.sub(r" *\r?\n", "\n", wanted)
        return lambda screen: any(form in screen + "\n" for form in (text, text.rstrip(" ") + "\n"))
    if isinstance(wanted, re.Pattern) and isinstance(wanted.pattern, str):
        return wanted.search
    if callable(wanted):
        return wanted
    raise TypeError(f"expect_screen takes text, a compiled text pattern or a function, not {brief(wanted)}")
