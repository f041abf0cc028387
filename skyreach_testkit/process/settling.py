"""Short waits for a program to finish what it is doing: taking its keys, drawing a frame, or dying."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ..system import clocks, procfs
from .job import Job
from .result import CommandTimeout

if TYPE_CHECKING:
    from ..terminal.keyboard import Keyboard

_STEP = 0.002
_PATIENCE = 0.5  # A program that never rests, such as an animation, gets this long.
_TYPING_PATIENCE = 1.5  # Longer than the keyboard holds a key back for a busy program.
_SILENCE_AFTER_FRAME = 0.05
_UNSEEN_WORK = 0.1  # What a program gets to react, on a system that doesn't show who is at work.


def pause_for_output(job: Job, printed_at: float | None, until: float) -> None:
    """Wait until that time, or until the program's last output is no longer the one of ``printed_at``."""
    job.wait(until - clocks.monotonic(), or_until=lambda: job.streams.output.last_printed_at != printed_at)


def let_take_input(job: Job, keyboard: Keyboard, timeout: float | None) -> None:
    """Wait until the program has read all that was typed, or has stopped reading. Raise if it is too slow."""
    patience = math.inf if timeout is None else timeout + _TYPING_PATIENCE
    if not _wait_while(keyboard.is_input_on_its_way, job, patience):
        raise CommandTimeout(job.latest_result(), patience, "the program to read its keys")


def let_settle(job: Job) -> None:
    """Give a program a moment to take its last keys, and to act on them.

    One that is on its way to a crash gets there, so that the crash isn't taken for the kit's doing.
    """
    if (keyboard := job.streams.keyboard) is not None:
        _wait_while(lambda: keyboard.is_holding, job, _TYPING_PATIENCE)
        _wait_while(keyboard.has_unread_input, job, _PATIENCE)
    if not procfs.is_available():
        job.wait(_UNSEEN_WORK)
    for _ in _steps_until_rest(job, 0, _PATIENCE):
        pass


def steps_until_frame_ends(job: Job, timeout: float | None, answering: Keyboard | None) -> Iterator[None]:
    """Yield every few milliseconds until the program has stopped drawing, or for a short time at most.

    With a keyboard, the frame has to be the answer to its last input. The timeout doesn't cut that short,
    since the screen would then be judged as it was before.
    """
    patience = _PATIENCE if timeout is None else min(timeout, _PATIENCE)
    if answering is None:
        return _steps_until_rest(job, _SILENCE_AFTER_FRAME, patience)
    patience = max(patience, answering.time_left_to_answer())
    return _steps_until_rest(job, _SILENCE_AFTER_FRAME, patience, answering.is_answer_due)


def _wait_while(is_going_on: Callable[[], bool], job: Job, patience: float) -> bool:
    """Return whether it has stopped in time. New output ends a step, so that no brief message is missed."""
    deadline = clocks.monotonic() + patience
    while clocks.monotonic() < deadline:
        printed_at = job.streams.output.last_printed_at
        if not is_going_on():
            return True
        pause_for_output(job, printed_at, clocks.monotonic() + _STEP)
    return False


def _steps_until_rest(
    job: Job, silence: float, patience: float, is_output_due: Callable[[], bool] = lambda: False
) -> Iterator[None]:
    """Wait in steps until the program has exited, awaits input, or is idle and silent for ``silence``."""
    deadline = clocks.monotonic() + patience
    idle_since = None
    while job.result_if_exited() is None and clocks.monotonic() < deadline:
        if (keyboard := job.streams.keyboard) and job.child.pid and keyboard.is_screen_final(job.child.pid):
            break
        # Work can pass from one thread to another during a look, so one look isn't enough.
        if is_output_due() or not _seems_idle(job, silence):
            idle_since = None
        elif idle_since is None:
            idle_since = clocks.monotonic()
        elif job.streams.caught_up_at > idle_since:
            break
        job.streams.wake()
        job.wait(_STEP)
        yield
    yield


def _seems_idle(job: Job, silence: float) -> bool:
    output = job.streams.output
    if output.last_printed_at is not None and clocks.monotonic() - output.last_printed_at < silence:
        return False
    if output.terminal is not None and output.terminal.is_in_frame:
        return False
    pid = job.child.pid
    return not (pid and procfs.is_available() and procfs.is_at_work(pid))
