"""The clock that deadlines are measured on."""

import time


def now() -> float:
    """Not ``time.monotonic``: tools like freezegun stop that one, and no timeout would fire."""
    return time.clock_gettime(time.CLOCK_MONOTONIC)
