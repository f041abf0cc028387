"""Calls to functions of Windows that the standard library doesn't offer."""

import ctypes
import sys
from collections.abc import Callable
from ctypes import wintypes
from typing import Any

assert sys.platform == "win32"

# A copy of our own, since the types of a function in ``ctypes.windll`` are shared with the test's code.
_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def function(name: str, *arguments: Any, returns: Any = wintypes.BOOL) -> Callable[..., Any]:
    """Return a function of kernel32 that raises ``OSError`` where it would return zero.

    With ``returns=None`` it returns nothing, and can't fail.
    """
    found = _kernel32[name]
    found.argtypes = arguments
    found.restype = returns
    if returns is not None:
        found.errcheck = _raise_on_zero
    return found


def _raise_on_zero(result: Any, *_: object) -> Any:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result
