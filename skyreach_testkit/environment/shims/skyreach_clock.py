"""Sets the wall clock of a Python program from SKYREACH_CLOCK: "fixed <ns>" or "offset <ns>".

This runs in whichever Python the program uses, 3.7 or later.
"""

from __future__ import annotations

import datetime
import gc
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class _Builtin:
    """Wraps a function so that, like a built-in, it doesn't become a method when a class stores it."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self.__name__ = self.__qualname__ = name
        self.__module__ = "time"
        self._function = function

    def __call__(self, *args: Any) -> Any:
        return self._function(*args)

    def __reduce__(self) -> str:
        return self.__name__


def _set_time(mode: str, nanoseconds: int) -> None:
    real = dict(vars(time))

    def now_ns() -> int:
        return nanoseconds if mode == "fixed" else int(real["time_ns"]()) + nanoseconds

    def now() -> float:
        return now_ns() / 10**9

    def from_seconds(name: str) -> Callable[..., Any]:
        return lambda seconds=None: real[name](now() if seconds is None else seconds)

    def by_clock(name: str, wall: Callable[[], float]) -> Callable[..., Any]:
        return lambda clock: wall() if clock == real["CLOCK_REALTIME"] else real[name](clock)

    replacements: dict[str, Callable[..., Any]] = {
        "time": now,
        "time_ns": now_ns,
        "gmtime": from_seconds("gmtime"),
        "localtime": from_seconds("localtime"),
        "ctime": from_seconds("ctime"),
        "asctime": lambda *when: real["asctime"](*when or [time.localtime()]),
        "strftime": lambda form, *when: real["strftime"](form, *when or [time.localtime()]),
        "clock_gettime": by_clock("clock_gettime", now),
        "clock_gettime_ns": by_clock("clock_gettime_ns", now_ns),
    }
    for name, function in replacements.items():
        if name in real:  # Windows has no clock_gettime.
            setattr(time, name, _Builtin(name, function))


def _set_datetime() -> None:
    def now(cls: Any, tz: datetime.tzinfo | None = None) -> Any:
        seconds, rest = divmod(time.time_ns(), 10**9)
        return cls.fromtimestamp(seconds, tz).replace(microsecond=rest // 1000)

    def utcnow(cls: Any) -> Any:
        return now(cls, datetime.timezone.utc).replace(tzinfo=None)

    def today(cls: Any) -> Any:
        return cls.fromtimestamp(time.time())

    # The types are changed in place. Subclasses would show in repr(), pickles and every table keyed
    # by type, such as PyYAML's and sqlite3's.
    for owner, function in ((datetime.datetime, now), (datetime.datetime, utcnow), (datetime.date, today)):
        [attributes] = gc.get_referents(vars(owner))
        attributes[function.__name__] = classmethod(function)
    clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache  # Before 3.13.
    clear_caches()


def install(setting: str) -> None:
    # A suite that runs inside a sandbox loads this twice, and an offset must be added once.
    if not isinstance(time.time, _Builtin):
        mode, nanoseconds = setting.split()
        _set_time(mode, int(nanoseconds))
        if sys.implementation.name == "cpython":  # PyPy's datetime asks the time module.
            _set_datetime()
