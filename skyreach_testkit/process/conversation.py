"""A program that the test talks to while it runs."""

from __future__ import annotations

import codecs
import os
import re
from types import EllipsisType

from ..system import clocks
from ..terminal.pty import plain_so_far, plain_text
from ..text.arguments import as_bytes
from ..text.display import brief
from .job import TIMED_OUT, Job
from .result import CommandResult, CommandTimeout, OutputLimitExceeded
from .runner import Runner, checked_timeout

__unittest = True


class _Unread:
    """The text of one stream that no ``expect`` has consumed."""

    def __init__(self, tty: bool) -> None:
        self.text = ""
        self._tty = tty
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._taken = 0
        self._held_back = ""

    def catch_up(self, stream: bytes | bytearray, *, final: bool) -> None:
        data = stream[self._taken :]
        self._taken += len(data)
        text = self._held_back + self._decoder.decode(data, final)
        if self._tty:
            text, self._held_back = (plain_text(text), "") if final else plain_so_far(text)
        self.text += text


class Process:
    """A running program, from ``spawn``. Leaving its ``with`` block ends it."""

    def __init__(self, runner: Runner, job: Job, timeout: float | None) -> None:
        self._runner, self._job, self._timeout = runner, job, timeout
        self._tty = job.streams.wiring.tty
        self._unread = (_Unread(self._tty), _Unread(self._tty))
        self._owner = os.getpid()
        self._stdin_closed = False
        self._told_of_flood = False

    @property
    def pid(self) -> int:
        assert self._job.popen is not None
        return self._job.popen.pid

    def __enter__(self) -> Process:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if os.getpid() != self._owner:
            return  # A forked child is leaving the block.
        self._runner.end(self._job, "ended by the test")
        if error_type is None and not self._told_of_flood:
            self._raise_if_broken()

    def expect(
        self, text_or_pattern: str | re.Pattern[str], timeout: float | EllipsisType | None = ...
    ) -> re.Match[str]:
        """Wait for text on either stream, and consume that stream up to the end of the match."""
        pattern, overlap = self._pattern(text_or_pattern)
        timeout = checked_timeout(timeout, self._timeout)
        deadline = None if timeout is None else clocks.monotonic() + timeout
        searched = [0, 0]
        job = self._job
        with job.changed:
            while True:
                result = job.result
                streams = (
                    (result.stdout_bytes, result.stderr_bytes)
                    if result
                    else (job.streams.stdout, job.streams.stderr)
                )
                for index, unread in enumerate(self._unread):
                    unread.catch_up(streams[index], final=result is not None)
                    if match := pattern.search(unread.text, searched[index]):
                        unread.text = unread.text[match.end() :]
                        return match
                    if overlap is not None:
                        searched[index] = max(len(unread.text) - overlap, 0)
                if result is not None:
                    self._raise_if_broken()
                    raise AssertionError(
                        f"the program exited while the test waited for {self._missed(text_or_pattern)}"
                        f"\n\n{result}"
                    )
                if timeout is not None and deadline is not None and clocks.monotonic() >= deadline:
                    raise CommandTimeout(job.result_so_far(), timeout, self._missed(text_or_pattern))
                job.changed.wait(None if deadline is None else deadline - clocks.monotonic())

    def send(self, data: str | bytes) -> None:
        """Write to the program's stdin. This never blocks."""
        encoded = as_bytes(data, "what is sent")
        if self._stdin_closed:
            raise ValueError("can't send after close_stdin()")
        if self._job.result is not None:
            self._raise_if_broken()
            raise AssertionError(f"the program exited before {brief(data)} was sent\n\n{self._job.result}")
        self._job.streams.send(encoded)

    def send_line(self, text: str) -> None:
        """Send text and Enter, which on a terminal is a carriage return."""
        self.send(as_bytes(text, "a line") + (b"\r" if self._tty else b"\n"))

    def send_signal(self, sig: int) -> None:
        """Signal the program itself, unless it has exited."""
        assert self._job.popen is not None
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

    def wait(self, timeout: float | EllipsisType | None = ...) -> CommandResult:
        """Wait for the exit and return all the output. On a timeout the program is ended."""
        job, timeout = self._job, checked_timeout(timeout, self._timeout)
        with job.changed:
            exited = job.changed.wait_for(lambda: job.result is not None, timeout)
        if not exited and timeout is not None:
            self._runner.end(job, TIMED_OUT)
            raise CommandTimeout(job.result or job.result_so_far(), timeout)
        self._raise_if_broken()
        assert job.result is not None
        return job.result

    def _pattern(self, wanted: str | re.Pattern[str]) -> tuple[re.Pattern[str], int | None]:
        """Also return how much searched text a new match can reach back into, if that is known."""
        if isinstance(wanted, str):
            return re.compile(re.escape(wanted.replace("\r\n", "\n") if self._tty else wanted)), len(wanted)
        if isinstance(wanted, re.Pattern) and isinstance(wanted.pattern, str):
            return wanted, None
        raise TypeError(f"expect takes text or a compiled text pattern, not {brief(wanted)}")

    def _missed(self, wanted: str | re.Pattern[str]) -> str:
        names = ("the terminal",) if self._tty else ("stdout", "stderr")
        seen = [
            f"\nSince the last match, {name} had {'...' * (len(unread.text) > 200)}{unread.text[-200:]!r}"
            for name, unread in zip(names, self._unread, strict=False)
            if unread.text
        ]
        return brief(wanted) + ("".join(seen) or "\nNothing was printed since the last match.")

    def _raise_if_broken(self) -> None:
        try:
            self._job.raise_if_broken()
        except OutputLimitExceeded:
            self._told_of_flood = True
            raise
