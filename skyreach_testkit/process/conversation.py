"""A program that the test talks to while it runs: the public ``Process``, and a loop that answers prompts.

The waiting itself is in ``waiting.py`` and ``settling.py``.
"""

from __future__ import annotations

import itertools
import os
import re
import signal
import subprocess
from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, TypeVar

from ..environment.launch import Launch
from ..system import clocks, processes
from ..terminal.plain_text import OutputDecoder
from ..text.arguments import as_bytes, checked_timeout
from ..text.display import brief, counted, indented, one_line
from .crashes import ExitWatch
from .job import Job
from .result import CommandResult, CommandTimeout, Ending, awaited_by
from .runner import Runner
from .settling import let_settle, let_take_input
from .streams import Wiring, checked_size
from .waiting import (
    Awaited,
    AwaitedCondition,
    AwaitedScreen,
    AwaitedText,
    Echoes,
    ScreenTest,
    failure,
    unread_streams,
    wait_for,
)

if TYPE_CHECKING:
    from ..terminal.emulator import TerminalState
    from ..terminal.keyboard import Keyboard

_Found = TypeVar("_Found")

_CTRL_C = b"\x03"
_CTRL_D = b"\x04"
_CTRL_BACKSLASH = b"\x1c"


class Process:
    """A running program, from ``spawn``. Leaving its ``with`` block ends it.

    If it fails by itself, and the test never calls ``wait`` or ``poll``, a ``SandboxWarning`` says so.
    If it crashes, the test has to read its exit code too, and its stderr if that has a stack trace.
    """

    def __init__(self, runner: Runner, job: Job, timeout: float | None, warn: Callable[[str], None]) -> None:
        self._runner = runner
        self._job = job
        self._timeout = timeout
        self._warn = warn
        self._unread = unread_streams(job.streams.wiring)
        self._owner = os.getpid()
        self._stdin_closed = False
        self._watch = ExitWatch()
        self._commands_before = runner.commands_started
        self._echoes = Echoes()

    @property
    def pid(self) -> int:
        """The program's process id, which is also that of its process group."""
        self._watch.may_have_signalled = True
        return self._popen.pid

    @property
    def stdout(self) -> str:
        """The program's stdout so far, as the result will have it. Reading it consumes nothing."""
        return self._output_so_far("stdout")

    @property
    def stderr(self) -> str:
        """The same for stderr. It is empty if stderr goes to the place of stdout."""
        return self._output_so_far("stderr")

    @property
    def screen(self) -> str:
        """The terminal's visible rows, without blanks at the end of a row or blank rows at the bottom.

        :raises ValueError: If the program has no terminal.
        """
        return self._terminal_to_read("screen").emulator.picture().text()

    @property
    def styled_screen(self) -> str:
        """``screen`` in the markup of the ``rich`` library, as in ``a [bold red on blue]word[/]``.

        Tags don't nest or cross a row. Their words come in the order ``bold dim italic underline reverse
        conceal strike``, colour, ``on`` colour. A colour is ``red``, ``bright_red``, ``color(200)`` or
        ``#rrggbb``, whichever the program sent. Text that looks like a tag is escaped with a backslash.

        :raises ValueError: If the program has no terminal.
        """
        return self._terminal_to_read("styled_screen").emulator.picture().text(styled=True)

    @property
    def terminal(self) -> TerminalState:
        """The terminal's cursor, title and modes as they are now. Wait for the screen first.

        :raises ValueError: If the program has no terminal.
        """
        keyboard = self._keyboard("terminal")
        return keyboard.emulator.state(keyboard.mode())

    def __enter__(self) -> Process:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if os.getpid() != self._owner:
            return  # A forked child is leaving the block.
        if error_type is None:
            let_settle(self._job)
        self._runner.end(self._job, Ending.BY_THE_TEST)
        if error_type is None and not self._watch.knows_of_exit:
            self._job.raise_if_broken()

    def expect(
        self, text_or_pattern: str | re.Pattern[str], timeout: float | EllipsisType | None = ...
    ) -> re.Match[str]:
        r"""Wait for text on any stream, consume that stream up to the end of the match, and return the match.

        A terminal's output is searched without escape codes, and with ``\n`` for line ends. If the match
        lies in the echo of a longer line that the test sent, a ``SandboxWarning`` says so.

        :param text_or_pattern: Literal text, or a compiled pattern, which matches as soon as it can.
        :param timeout: Seconds, or ``None`` for no limit. The default is that of ``spawn``.
        :raises CommandTimeout: If the time ran out. The program still runs.
        :raises AssertionError: If the program exited first.
        :raises OutputLimitExceeded: If it printed too much, and was ended.
        """
        awaited = AwaitedText(text_or_pattern, self._job, self._unread, self._echoes)
        if awaited.is_always_met:
            self._warn(
                f"expect({brief(text_or_pattern)}) waits for nothing, since any output matches that. "
                "Give it text that the program prints."
            )
        match = self._wait_for(awaited, timeout)
        self._watch.reading.streams.add(awaited.stream)
        if awaited.echoed_line is not None:
            self._warn(
                f"expect({brief(text_or_pattern)}) matched the echo of {brief(awaited.echoed_line)}, "
                "which the test sent, so it didn't wait for the program. "
                "Expect that whole line first, or wait for text that isn't in it."
            )
        return match

    def expect_screen(
        self,
        text_or_pattern_or_predicate: ScreenTest,
        timeout: float | EllipsisType | None = ...,
        *,
        styled: bool = False,
    ) -> str:
        """Wait until the screen is as wanted, and return it. This consumes nothing.

        The program first gets the time to read what was sent. Text that was on the screen before that input
        counts only if it is still there once the program has answered. Each wait is a second at most.

        After a match, the program may finish its frame: the wait goes on until it only waits for input, or is
        idle and has printed nothing for 50 ms, or for half a second at most. The latest screen that still
        matches is returned.

        :param text_or_pattern_or_predicate: Text that the screen holds, a ``Contains``, a compiled pattern,
            or a function that is given the screen and returns something true. An ``AssertionError`` or
            ``IndexError`` from it means "not yet", and so does ``None``.
        :param timeout: Seconds, or ``None`` for no limit. The default is that of ``spawn``.
        :param styled: Use ``styled_screen`` in place of ``screen``.
        :raises CommandTimeout: If the time ran out. The program still runs.
        :raises AssertionError: If the program exited first.
        :raises OutputLimitExceeded: If it printed too much, and was ended.
        :raises ValueError: If the program has no terminal.
        """
        wanted = text_or_pattern_or_predicate
        keyboard = self._terminal_to_read("expect_screen")
        limit = checked_timeout(timeout, self._timeout)
        awaited = AwaitedScreen(wanted, self._job, keyboard, styled, limit)
        if awaited.is_always_met:
            self._warn(
                f"expect_screen({brief(wanted)}) waits for nothing, since any output matches that. "
                "To wait for a blank one, pass lambda screen: not screen."
            )
        let_take_input(self._job, keyboard, limit)
        return self._wait_for(awaited, limit)

    def wait_until(
        self, predicate: Callable[[], _Found | None], timeout: float | EllipsisType | None = ...
    ) -> _Found:
        """Call a function every 20 ms until it returns something true, and return that.

        For example, ``server.wait_until(lambda: socket.create_connection(address, 5)).close()``.

        :param predicate: It takes no arguments. An ``OSError`` or ``AssertionError`` from it means "not yet",
            and so does ``None``. It is never interrupted, so what it waits for needs a timeout of its own.
        :param timeout: Seconds, or ``None`` for no limit. The default is that of ``spawn``.
        :raises CommandTimeout: If the time ran out. The program still runs.
        :raises AssertionError: If the program exited first.
        :raises OutputLimitExceeded: If it printed too much, and was ended.
        """
        return self._wait_for(AwaitedCondition(predicate), timeout)

    def press(self, *keys: str) -> None:
        """Press keys, without blocking. A program in raw mode gets each once it has read what came before.

        :param keys: Each is one character, or a name such as ``Enter``, ``Up``, ``F5`` or ``Ctrl-C``.
        :raises ValueError: If a key is unknown, and then none is pressed, or if there is no terminal.
        :raises AssertionError: If the program has exited.
        """
        from ..terminal.codes import key_code

        modes = self._keyboard("press").emulator.modes()
        codes = [key_code(key, modes) for key in keys]
        self._send(b"", [code.encode() for code in codes], shown="".join(codes))

    def click(self, target: str | tuple[int, int], *, button: str = "left") -> None:
        """Click a mouse button, or turn the wheel by one notch. That waits until the program is ready.

        :param target: Text in one row of the screen, which is waited for and clicked on its first cell, or
            ``(column, row)`` from 0. A wide character takes two columns.
        :param button: ``left``, ``middle``, ``right``, ``wheel-up`` or ``wheel-down``.
        :raises AssertionError: If the program hasn't turned the mouse on, or has exited, or if the text is on
            the screen more than once.
        :raises CommandTimeout: If the text didn't come within the timeout of ``spawn``.
        :raises ValueError: For an unknown button or a place outside the screen, or if there is no terminal.
        """
        from ..terminal.codes import BUTTONS, MOUSE_MODES, click_codes

        keyboard = self._keyboard("click")
        if button not in BUTTONS:
            raise ValueError(f"button must be one of {', '.join(BUTTONS)}, not {brief(button)}")
        self._let_react(keyboard)
        column, row = (
            self._place_of(target)
            if isinstance(target, str)
            else _checked_place(target, keyboard.emulator.size)
        )
        self._require_running("the click")
        if not keyboard.emulator.modes() & MOUSE_MODES:
            raise failure(
                self._job,
                "can't click, since the program hasn't turned the mouse on. "
                "If it does so later, wait for the screen that it draws then",
            )
        self._send(b"", click_codes(button, column, row, keyboard.emulator.modes()), shown="a click")
        action = (
            f"turned the {button.replace('-', ' ')}" if "wheel" in button else f"clicked the {button} button"
        )
        on_text = f" on {brief(target)}" if isinstance(target, str) else ""
        keyboard.actions.append(f"[{action}{on_text} at column {column}, row {row}]")

    def paste(self, text: str) -> None:
        r"""Paste text as a terminal does: in one piece, with Enter for each line end.

        If the program has asked for brackets around a paste, it gets them. The text then loses what would end
        them early: Ctrl-C, Ctrl-Z, ``Ctrl-\``, and the escape character of a closing bracket.

        :param text: It goes once the program has acted on earlier input. A report shows only its length.
        :raises ValueError: If there is no terminal, or a line is too long for it.
        :raises AssertionError: If the program has exited.
        """
        from ..terminal.codes import paste_code

        keyboard = self._keyboard("paste")
        data = as_bytes(text, "what is pasted")
        self._let_react(keyboard)
        self._send(b"", [paste_code(data, keyboard.emulator.modes())], shown="a paste")
        keyboard.actions.append(f"[pasted {counted(len(text), 'character')}]")

    def resize(self, columns: int, rows: int) -> None:
        """Resize the terminal, once the program has acted on earlier input. The program gets SIGWINCH.

        :param columns: From 1 to 1,000. The screen's lines are wrapped anew, except on the alternate screen.
        :param rows: From 1 to 1,000.
        :raises ValueError: For any other size, or if there is no terminal.
        :raises AssertionError: If the program has exited.
        """
        keyboard = self._keyboard("resize")
        size = checked_size((columns, rows))
        self._let_react(keyboard)
        self._require_running("the resize")
        keyboard.actions.append(f"[resized to {counted(columns, 'column')} and {counted(rows, 'row')}]")
        keyboard.resize(size)

    def send(self, data: str | bytes) -> None:
        """Type at the program's terminal, or write to its stdin if it has none. This never blocks.

        :param data: It goes in one piece. Text is sent as UTF-8.
        :raises ValueError: If stdin has ended, or a line is too long for the terminal.
        :raises AssertionError: If the program has exited.
        """
        self._send(as_bytes(data, "what is sent"), [], shown=data)

    def send_line(self, text: str) -> None:
        """Send text and a newline. On a terminal, send the text and then press Enter.

        :param text: The line, without its end.
        :raises ValueError: If stdin has ended, or the line is too long for the terminal.
        :raises AssertionError: If the program has exited.
        """
        line = as_bytes(text, "a line")
        enter = b"\r" if self._job.streams.wiring.tty else b"\n"
        self._send(line, [enter], shown=line + enter)

    def send_signal(self, sig: int) -> None:
        """Signal the program itself, and not its children. Nothing happens if it has exited.

        :param sig: A signal, such as ``signal.SIGTERM``. Windows has two: that one, which ends the program
            at once with exit code 1, and ``signal.CTRL_BREAK_EVENT``, which reaches its children too.
            For a batch file, both reach all that it has started.
        :raises ValueError: If the system can't send that signal.
        """
        was_running = not self._job.child.has_exited()
        if (keyboard := self._job.streams.keyboard) is not None:
            keyboard.expect_answer()
        self._job.child.tree.send_signal(self._popen, sig)
        if was_running:  # Only now, since a signal that was refused excuses no failure.
            self._watch.note_signal(sig)

    def close_stdin(self) -> None:
        """End the input, once what was sent has been delivered. On a terminal that means pressing Ctrl-D."""
        streams = self._job.streams
        wiring = streams.wiring
        self._stdin_closed = not wiring.tty  # A terminal can still be typed at.
        if self._stdin_closed or ("stdin" not in wiring.on_terminal and wiring.input is None):
            streams.close_stdin_pipe()
        elif b"".join(streams.sent)[-1:] in (b"", b"\r", b"\n", _CTRL_C, _CTRL_D):
            streams.send(b"", [_CTRL_D])
        else:
            streams.send(b"", [_CTRL_D, _CTRL_D])  # After half a line, the first only hands that half over.

    def poll(self) -> int | None:
        """Return the exit code, or ``None`` while the program runs. This never waits for it to exit.

        :raises OutputLimitExceeded: If it printed too much, and was ended.
        """
        result = self._job.result_if_exited()
        if result is None:
            return None
        self._tell_of_exit()
        self._watch.reading.saw_exit_code = True
        return result.returncode

    def wait(self, timeout: float | EllipsisType | None = ...) -> CommandResult:
        """Wait for the exit, and return the result with all the output. This doesn't close stdin.

        :param timeout: Seconds, or ``None`` for no limit. The default is that of ``spawn``.
        :raises CommandTimeout: If the time ran out. The program has been ended.
        :raises OutputLimitExceeded: If it printed too much, and was ended.
        """
        job = self._job
        limit = checked_timeout(timeout, self._timeout)
        if not job.wait(limit) and job.result_if_exited() is None and limit is not None:
            self._runner.end(job, Ending.TIMED_OUT)
            raise CommandTimeout(job.latest_result(), limit)
        self._tell_of_exit()
        assert job.result is not None
        return self._watch.hand_out(job.result)

    @property
    def _popen(self) -> subprocess.Popen[bytes]:
        assert self._job.child.popen is not None
        return self._job.child.popen

    def _output_so_far(self, name: str) -> str:
        self._watch.reading.streams.add(name)
        with self._job.lock:
            has_all = self._job.result is not None
            data = self._job.printed(name)[: self._job.streams.wiring.max_output]
        # While the program runs, the first bytes of a character wait for the rest.
        return OutputDecoder().decode(data, has_all)

    def _keyboard(self, needed_by: str) -> Keyboard:
        if self._job.streams.keyboard is None:
            raise ValueError(f"{needed_by} needs a terminal: spawn the program with tty=True")
        return self._job.streams.keyboard

    def _let_react(self, keyboard: Keyboard) -> None:
        """Let the program act on all input so far, which may change what it wants of the terminal."""
        let_take_input(self._job, keyboard, self._timeout)
        let_settle(self._job)

    def _place_of(self, text: str) -> tuple[int, int]:
        """Wait for text on the screen, and return the column and row of its first cell."""
        from ..terminal.screen import width_of

        if not text.strip() or "\n" in text:
            raise ValueError(f"the text to click must be visible and lie in one row, unlike {brief(text)}")
        screen = self.expect_screen(text)
        # The screen has lost its trailing blanks.
        starts = re.finditer(f"(?m)(?={re.escape(text)}|{re.escape(text.rstrip(' '))} *$)", screen)
        rows_up_to_each = [screen[: start.start()].split("\n") for start in itertools.islice(starts, 10)]
        places = [(width_of(rows[-1]), len(rows) - 1) for rows in rows_up_to_each]
        if len(places) > 1:
            raise failure(
                self._job,
                f"can't click {brief(text)}, since it is on the screen more than once, as at "
                f"{', '.join(map(str, places))}: give more of the text, or one of those positions",
            )
        return places[0]

    def _require_running(self, what_comes: str) -> None:
        if self._job.child.is_over and self._job.result_if_exited() is not None:
            self._tell_of_exit()
            raise failure(self._job, f"the program exited before {what_comes}")

    def _terminal_to_read(self, needed_by: str) -> Keyboard:
        """Return the keyboard, with its emulator, for a test that is about to read the screen."""
        self._watch.reading.streams.add(self._job.streams.wiring.terminal_output)
        return self._keyboard(needed_by)

    def _wait_for(self, awaited: Awaited[_Found], timeout: float | EllipsisType | None) -> _Found:
        return wait_for(awaited, self._job, checked_timeout(timeout, self._timeout), self._tell_of_exit)

    def _send(self, text: bytes, keys: Sequence[bytes], shown: str | bytes) -> None:
        """Send text and then keys, if the program can still take them. An error quotes ``shown``."""
        wiring = self._job.streams.wiring
        if self._stdin_closed:
            raise ValueError("can't send after close_stdin()")
        if wiring.input is not None and not wiring.tty:
            raise ValueError("can't send, since stdin ends after input=: leave that out, and send it instead")
        self._require_running(f"{brief(shown)} was sent")
        self._watch.note_input()
        if (keyboard := self._job.streams.keyboard) is not None:
            self._type(keyboard, text, keys)
        else:
            self._job.streams.send(text, keys)

    def _type(self, keyboard: Keyboard, text: bytes, keys: Sequence[bytes]) -> None:
        """Type at the terminal, and note the signals and the echo that this may cause."""
        job = self._job
        typed = b"".join([text, *keys])
        if _CTRL_C in typed:
            self._watch.note_signal(signal.SIGINT)
        if _CTRL_BACKSLASH in typed:
            self._watch.note_signal(processes.QUIT)
        name = job.streams.wiring.terminal_output
        with job.lock:
            position = len(job.printed(name))
        mode = keyboard.mode()
        job.streams.send(text, keys)
        with job.lock:
            self._echoes.note_typing(typed, job.printed(name), position, mode)

    def _tell_of_exit(self) -> None:
        """Note that the test has learnt of the exit, and raise if the program could not run properly."""
        self._watch.knows_of_exit = True
        # The test has waited for the exit after another command, which may well have been a `stop`.
        self._watch.may_have_signalled |= self._runner.commands_started > self._commands_before
        self._job.raise_if_broken()


def _checked_place(target: tuple[int, int], size: tuple[int, int]) -> tuple[int, int]:
    is_pair = isinstance(target, (tuple, list)) and len(target) == 2
    if not is_pair or not all(
        type(at) is int and 0 <= at < end for at, end in zip(target, size, strict=True)
    ):
        raise ValueError(
            f"click takes text, or (column, row) from (0, 0) to ({size[0] - 1}, {size[1] - 1}), "
            f"not {brief(target)}"
        )
    return target


def unnoticed_failure_of(process: Process) -> str:
    """Return the warning for a program that failed without the test asking how it ended, or ``""``."""
    if process._job.result is None:
        let_settle(process._job)
    return process._watch.warning(process._job.result) if process._job.result else ""


def held_result_of(process: Process) -> CommandResult | None:
    """Return the result that ``wait`` gave the test, if the test still holds it."""
    return process._watch.held_result()


def answer_prompts(
    runner: Runner,
    launch: Launch,
    wiring: Wiring,
    prompt: str | re.Pattern[str],
    lines: list[str],
    needed: int,
    timeout: float | None,
) -> CommandResult:
    """Run a program, send it a line after each prompt, and return its result.

    This is for a REPL that drops what is typed ahead. The timeout covers the whole exchange. The program may
    exit once it has had ``needed`` lines.
    """
    began = clocks.monotonic()
    sent = 0

    def remaining() -> float | None:
        return None if timeout is None else max(began + timeout - clocks.monotonic(), 0)

    def unsent() -> str:
        listed = indented(map(one_line, lines[sent:]))
        return f"\nThese lines were not sent:\n{listed}" if listed else ""

    job = runner.run_in_background(launch, wiring)
    process = Process(runner, job, timeout, warn=lambda message: None)
    try:
        for line in lines:
            process.expect(prompt, remaining())
            process.send_line(line)
            sent += 1
        process.close_stdin()
        return process.wait(remaining())
    except AssertionError:
        if sent >= needed:
            return process.wait()
        raise failure(job, f"the program exited early.{unsent()}") from None
    except CommandTimeout as error:
        runner.end(job, Ending.TIMED_OUT)
        raise CommandTimeout(job.result or error.result, timeout or 0, awaited_by(error) + unsent()) from None
    except BaseException:
        runner.end(job, Ending.INTERRUPTED)
        raise
