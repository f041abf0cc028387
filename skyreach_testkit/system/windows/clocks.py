"""The real clocks of Windows. Every clock in ``time`` is one that freezegun replaces."""

import ctypes
import sys

assert sys.platform == "win32"

from .kernel import function  # noqa: E402

_NUMBER = ctypes.POINTER(ctypes.c_int64)
_query_counter = function("QueryPerformanceCounter", _NUMBER)
_get_time = function("GetSystemTimePreciseAsFileTime", _NUMBER, returns=None)
_TICK_IN_NS = 100
_TICKS_FROM_1601_TO_1970 = 116_444_736_000_000_000

_counts_per_second = ctypes.c_int64()
function("QueryPerformanceFrequency", _NUMBER)(_counts_per_second)


def monotonic() -> float:
    count = ctypes.c_int64()
    _query_counter(count)
    return count.value / _counts_per_second.value


def wall_ns() -> int:
    ticks = ctypes.c_int64()
    _get_time(ticks)
    return (ticks.value - _TICKS_FROM_1601_TO_1970) * _TICK_IN_NS
