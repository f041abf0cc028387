"""The machine's real clocks. Tools like freezegun replace the usual functions of ``time``."""

import time


def monotonic() -> float:
    """For deadlines. With a stopped ``time.monotonic``, no timeout would fire."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)
