"""Deletes a tree on Windows.

``shutil.rmtree`` does the walking, since it removes a junction or a link without entering it. This file adds
what that gives up on: read-only files, and files that are still open for a moment.
"""

import ctypes
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable
from ctypes import wintypes

from .. import clocks
from . import files, handles, slashed

assert sys.platform == "win32"

# Access is denied, the file is open elsewhere, or the folder still lists a deleted file that is open.
_MAY_PASS = (5, 32, 145)
_DELETE = 0x10000
_WRITE_ATTRIBUTES = 0x100
_BASIC_INFO = 0
_DISPOSITION_INFO_EX = 21
_DELETE_EVEN_IF_READ_ONLY = 0x1 | 0x2 | 0x10  # DELETE, POSIX_SEMANTICS and IGNORE_READONLY_ATTRIBUTE


class _BasicInfo(ctypes.Structure):
    """Windows's ``FILE_BASIC_INFO``. A time of 0 is left as it is."""

    _fields_ = (("times", ctypes.c_int64 * 4), ("attributes", wintypes.DWORD))


class Folder:
    """A folder from which trees are removed. The constructor raises unless it is a real one."""

    def __init__(self, path: str, *, may_be_link: bool = False) -> None:
        if not stat.S_ISDIR(os.stat(path).st_mode) or (files.is_link(path) and not may_be_link):
            raise NotADirectoryError(0, "it is a link or a file", path)
        self._path = path

    def remove(self, name: str) -> list[str]:
        """Remove an entry with all that is in it. Return a line for each thing that stays, and why."""
        path = _verbatim(f"{self._path}/{name}")
        deadline = clocks.monotonic() + files.PATIENCE
        while errors := _try_to_remove(path):
            if clocks.monotonic() > deadline or any(e.winerror not in _MAY_PASS for e in errors.values()):
                break
            time.sleep(0.02)
        holding_others = {os.path.dirname(each) for each in errors}
        return [f"{slashed.of(at)}: {e.strerror}" for at, e in errors.items() if at not in holding_others]

    def close(self) -> None:
        """Do nothing, since no handle is held."""


def _verbatim(path: str) -> str:
    """Spell a path so that Windows allows any length below it, and names such as ``nul`` and ``a.``."""
    full = slashed.native(slashed.abspath(path))
    return f"\\\\?\\UNC{full[1:]}" if full.startswith("\\\\") else f"\\\\?\\{full}"


def _try_to_remove(top: str) -> dict[str, OSError]:
    """Go through the tree once, and return the error for each path that stays."""
    errors: dict[str, OSError] = {}

    def on_error(function: Callable[..., object], path: str, error: BaseException) -> None:
        try:
            if function in (os.unlink, os.rmdir) and isinstance(error, PermissionError):
                _remove_if_read_only(function, path, error)
            else:
                raise error
        except FileNotFoundError:
            pass
        except OSError as lasting:
            errors[path] = lasting

    try:
        if files.is_link(top) or not os.path.isdir(top):
            os.unlink(top)
        elif sys.version_info >= (3, 12):
            shutil.rmtree(top, onexc=on_error)
        else:
            shutil.rmtree(top, onerror=lambda function, path, info: on_error(function, path, info[1]))
    except OSError as error:
        on_error(os.unlink, top, error)
    except RecursionError:
        errors[top] = OSError(0, "its folders are nested too deeply for this version of Python")
    return errors


def _remove_if_read_only(remove: Callable[[str], object], path: str, refusal: OSError) -> None:
    """Remove a read-only file or empty folder. For any other, raise the refusal again.

    The attribute is shared with hard links outside the sandbox, which must still have it afterwards.
    """
    attributes = os.lstat(path).st_file_attributes
    if not attributes & stat.FILE_ATTRIBUTE_READONLY:
        raise refusal
    if _delete_despite_attribute(path):
        return
    fd = handles.open_shared(path, _WRITE_ATTRIBUTES)
    try:
        if not _set(fd, _BASIC_INFO, _BasicInfo(attributes=stat.FILE_ATTRIBUTE_NORMAL)):
            raise handles.last_error(path)
        try:
            remove(path)
        finally:
            _set(fd, _BASIC_INFO, _BasicInfo(attributes=attributes))
    finally:
        os.close(fd)


def _delete_despite_attribute(path: str) -> bool:
    """Try to delete a file that stays read-only throughout. That takes NTFS and Windows 10 1809."""
    try:
        fd = handles.open_shared(path, _DELETE)
    except PermissionError:
        return False
    try:
        return _set(fd, _DISPOSITION_INFO_EX, wintypes.DWORD(_DELETE_EVEN_IF_READ_ONLY))
    finally:
        os.close(fd)


def _set(fd: int, kind: int, info: _BasicInfo | wintypes.DWORD) -> bool:
    size = ctypes.sizeof(info)
    return bool(
        handles.kernel32.SetFileInformationByHandle(handles.handle_of(fd), kind, ctypes.byref(info), size)
    )
