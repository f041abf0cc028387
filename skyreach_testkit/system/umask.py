"""Gives files the same modes on every machine, without overruling a test that chooses a umask."""

import os
import threading

from .files import HAS_EXECUTABLE_BIT

_USUAL = 0o022
_INHERITED = os.umask(_USUAL)
os.umask(_INHERITED)

_lock = threading.Lock()
_holders: set[object] = set()


def hold_usual(holder: object) -> bool:
    """Set the umask to 022, unless the test chose one. Return whether ``release`` has to be called.

    It is set for the whole process, so that a test which then sets any value is honoured.
    """
    with _lock:
        if not _holders:
            if _INHERITED == _USUAL or not HAS_EXECUTABLE_BIT:  # Without POSIX's modes, it does nothing.
                return False
            was_swapped = _swap(_INHERITED, _USUAL)
            if not was_swapped:
                return False
        _holders.add(holder)
        return True


def release(holder: object) -> None:
    with _lock:
        if _holders == {holder}:
            _swap(_USUAL, _INHERITED)
        _holders.discard(holder)


def _swap(expected: int, new: int) -> bool:
    """Set the umask only if it is the expected one. It can't be read without setting it."""
    found = os.umask(new)
    if found != expected:
        os.umask(found)
    return found == expected
