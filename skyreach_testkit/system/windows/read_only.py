"""Deletes a read-only file. Its hard links share the attribute, and must still have it afterwards."""

import ctypes
import os
import stat
import sys
from collections.abc import Callable
from ctypes import wintypes

from . import handles

assert sys.platform == "win32"

_DELETE = 0x10000
_WRITE_ATTRIBUTES = 0x100
_BASIC_INFO = 0
_DISPOSITION_INFO_EX = 21
_DELETE_EVEN_IF_READ_ONLY = 0x1 | 0x2 | 0x10  # DELETE, POSIX_SEMANTICS and IGNORE_READONLY_ATTRIBUTE


class _BasicInfo(ctypes.Structure):
    """Windows's ``FILE_BASIC_INFO``. A time of 0 is left as it is."""

    _fields_ = (("times", ctypes.c_int64 * 4), ("attributes", wintypes.DWORD))


def remove_if_read_only(remove: Callable[[str], object], path: str, refusal: OSError) -> None:
    """Remove a read-only file or empty folder. For any other, raise the refusal again."""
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
