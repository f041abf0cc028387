"""Short waits for a program to finish what it is doing: drawing a frame, taking its last keys, or dying."""

from collections.abc import Iterator

from ..system import clocks
from ..system.activity import can_see_work, is_at_work
from .job import Job

__unittest = __tracebackhide__ = True

_STEP = 0.002
_PATIENCE = 0.5  # A program that never rests, such as an animation, gets this long.
_TYPING_PATIENCE = 1.5  # Longer than the keyboard holds a key back for a busy program.
_SILENCE_AFTER_FRAME = 0.05
_UNSEEN_WORK = 0.1  # What a program gets before it is ended, on a system that doesn't show who is at work.


def let_settle(job: Job) -> None:
    """Give a program that is about to be ended a moment to take its last keys, and to act on them.

    One that is on its way to a crash gets there, so that the crash isn't taken for the kit's doing.
    """
    deadline = clocks.monotonic() + _TYPING_PATIENCE
    while job.streams.is_holding_keys and clocks.monotonic() < deadline:
        job.wait(_STEP)
    deadline = clocks.monotonic() + _PATIENCE
    while job.streams.has_unread_keys() and clocks.monotonic() < deadline:
        job.wait(_STEP)
    if not can_see_work():
        job.wait(_UNSEEN_WORK)
    for _ in _steps_until_rest(job, 0, _PATIENCE):
        pass


def steps_until_frame_ends(job: Job, timeout: float | None) -> Iterator[None]:
    """Yield every few milliseconds until the program has stopped drawing, or for a short time at most."""
    return _steps_until_rest(
        job, _SILENCE_AFTER_FRAME, _PATIENCE if timeout is None else min(timeout, _PATIENCE)
    )


def _steps_until_rest(job: Job, silence: float, patience: float) -> Iterator[None]:
    """Wait in steps until the program has exited, or is idle and has printed nothing for ``silence``."""
    deadline = clocks.monotonic() + patience
    idle_since = None
    while job.result_if_exited() is None and clocks.monotonic() < deadline:
        # Work can pass from one thread to another during a look, so one look isn't enough.
        if not _seems_idle(job, silence):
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
    printed_at = job.streams.output.last_printed_at
    if printed_at is not None and clocks.monotonic() - printed_at < silence:
        return False
    pid = job.child.pid
    return not (pid and can_see_work() and is_at_work(pid))
