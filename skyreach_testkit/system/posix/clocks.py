"""The real clocks, read by the functions of ``time`` that tools like freezegun leave alone."""

import sys
import time

assert sys.platform != "win32"

_LINUX_COARSE_CLOCK = 5
_SECOND_IN_NS = 10**9


def monotonic() -> float:
    """Return seconds for a deadline. With a stopped ``time.monotonic``, no timeout would fire."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)


def wall_ns() -> int:
    """Return the real time, for the names and ages of sandboxes."""
    now = time.clock_gettime_ns(time.CLOCK_REALTIME)
    if sys.platform == "linux":
        # time-machine and the kit's own set clock replace even that one, but not its coarser twin.
        coarse = time.clock_gettime_ns(_LINUX_COARSE_CLOCK)
        if abs(now - coarse) >= _SECOND_IN_NS:
            return coarse
    return now
