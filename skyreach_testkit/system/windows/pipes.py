"""The pipes between the kit and a program. Output takes a named pipe, since no other can be waited for.

No read is left pending between calls. Windows would cancel it when its thread exits, and lose its data.
"""

from __future__ import annotations

# ruff: noqa: E402
import sys

assert sys.platform == "win32"

import _winapi
import contextlib
import math
import msvcrt
import os
import queue
import threading
from collections.abc import Collection
from typing import Any, TypeAlias

# Pipes

ENDS_LINES_WITH_CRLF = True
input_pipe = os.pipe

_BUFFER_SIZE = 1 << 16
_REJECT_REMOTE_CLIENTS = 0x8
_READ_ATTRIBUTES = 0x80  # Node asks what kind of pipe its stdout is.


def unified(printed: bytes) -> bytes:
    return printed.replace(b"\r\n", b"\n")


def output_pipe() -> tuple[int, int]:
    # Only one client can connect, so either that is this function or this function fails.
    name = rf"\\.\pipe\skyreach-{os.getpid()}-{os.urandom(8).hex()}"
    mode = _winapi.PIPE_ACCESS_INBOUND | _winapi.FILE_FLAG_OVERLAPPED | _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE
    ours = _descriptor(_winapi.CreateNamedPipe(name, mode, _REJECT_REMOTE_CLIENTS, 1, 0, _BUFFER_SIZE, 0, 0))
    try:
        # The program's end is an ordinary one, whose writes wait.
        rights = _winapi.GENERIC_WRITE | _READ_ATTRIBUTES
        return ours, _descriptor(_winapi.CreateFile(name, rights, 0, 0, _winapi.OPEN_EXISTING, 0, 0))
    except BaseException:
        os.close(ours)
        raise


def _descriptor(handle: int) -> int:
    """Return a descriptor that owns the handle."""
    try:
        return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)
    except BaseException:
        _winapi.CloseHandle(handle)
        raise


def empty_input() -> int:
    # To isatty(), NUL is a terminal, so a program would ask its questions.
    reading, writing = os.pipe()
    os.close(writing)
    return reading


def never_block(fd: int) -> None:
    """Do nothing: ``read`` looks before it reads, and an ``Outlet`` has a thread to wait for it."""


def read(fd: int, most: int) -> bytes:
    """Return what is in the pipe, or nothing at its end. Raise ``BlockingIOError`` if more may yet come."""
    handle = msvcrt.get_osfhandle(fd)
    try:
        available = int(_winapi.PeekNamedPipe(handle)[0])
    except BrokenPipeError:
        return b""
    if not available:
        raise BlockingIOError
    reading, _ = _winapi.ReadFile(handle, min(available, most), overlapped=True)
    reading.GetOverlappedResult(True)
    return reading.getbuffer() or b""


def wait_for_ready(readers: Collection[int], writers: Collection[int], timeout: float) -> list[int]:
    """Wait up to that many seconds for any of the readers, and return those that are worth a read.

    There are no ``writers``, since an ``Outlet`` is never backed up here.
    """
    # A read of no bytes ends as soon as there is something to read, and takes none of it.
    probes = []
    try:
        # Either error ends the wait: a pipe is at its end, or Ctrl-C was pressed and its handler has run.
        with contextlib.suppress(BrokenPipeError, InterruptedError):
            for fd in readers:
                probes.append(_winapi.ReadFile(msvcrt.get_osfhandle(fd), 0, overlapped=True)[0])
            _winapi.WaitForMultipleObjects(
                [probe.event for probe in probes], False, math.ceil(timeout * 1000)
            )
    finally:
        for probe in probes:
            probe.cancel()
            with contextlib.suppress(BrokenPipeError):
                probe.GetOverlappedResult(True)
    return list(readers)


# Writing without waiting for the reader


class Outlet:
    """A descriptor that a program reads. Its thread writes what is queued, and in the end closes it."""

    is_backed_up = False  # Nothing ever waits for a ``flush``.

    def __init__(self, fd: int | None) -> None:
        self.fd = fd
        self._unsent: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._is_discarding = False
        if fd is not None:
            threading.Thread(target=self._deliver, args=[fd], name="skyreach-input", daemon=True).start()

    def write(self, data: bytes) -> None:
        if data and self.fd is not None:
            self._unsent.put(data)

    def flush(self) -> bool:
        return False

    def discard(self) -> None:
        """Drop what is unsent, and all that is written later."""
        self._is_discarding = True

    def close_when_sent(self) -> None:
        self.fd = None
        self._unsent.put(None)

    def close(self) -> None:
        """Stop after the present write. That ends at the latest with the last process that could read it."""
        self.discard()
        self.close_when_sent()

    def _deliver(self, fd: int) -> None:
        with contextlib.suppress(OSError):  # No reader is left.
            for data in iter(self._unsent.get, None):
                rest = memoryview(data)
                while rest and not self._is_discarding:
                    rest = rest[os.write(fd, rest[:_BUFFER_SIZE]) :]
        os.close(fd)


# What Windows lacks. ``features.require`` raises before anything could call these.

Mode: TypeAlias = Any
LONGEST_LINE = 0
END_OF_INPUT_ECHO = b""


def _absent(*_: object) -> Any:
    raise NotImplementedError("Windows has neither terminals nor Unix sockets for the kit")


discard_input = foreground_group = has_unread_input = mode_of = open_terminal = set_size = unix_socket = (
    _absent
)
