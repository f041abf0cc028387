"""Whether a program is at work, or waits for something such as input."""

import contextlib
import os

from . import procfs

can_see_work = procfs.is_available


def is_at_work(member: int) -> bool:
    """Tell whether any thread is busy in the session of that process. It needs ``can_see_work``.

    The answer is true if that process has just gone, since others are then about to react.
    """
    try:
        everyone = procfs.living()
        if member not in everyone:
            return True
        session = everyone[member].session
        return any(_has_busy_thread(pid) for pid, seen in everyone.items() if seen.session == session)
    except OSError:
        return True


def _has_busy_thread(pid: int) -> bool:
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        statuses = [procfs.status(int(thread)) for thread in os.listdir(f"/proc/{pid}/task")]
        return any(status is None or status.busy for status in statuses)
    return True  # It has just exited, and its parent is about to wake.
