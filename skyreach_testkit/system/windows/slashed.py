"""Paths with forward slashes, on a system that prefers backslashes and ignores letter case."""

import ntpath
import os
from typing import TypeAlias

from ..windows_paths import respell as respell

_Path: TypeAlias = str | os.PathLike[str]


def of(path: _Path) -> str:
    """Return the path with forward slashes, and without the prefix that lifts the limit on its length.

    A volume that has no letter keeps the prefix, or its path would become a relative one.
    """
    text = os.fspath(path).replace("\\", "/").replace("//?/UNC/", "//", 1)
    return text.removeprefix("//?/") if text[5:6] == ":" else text


def native(path: _Path) -> str:
    """Return the path with backslashes. ``cmd`` takes a forward slash for the start of an option."""
    return os.fspath(path).replace("/", "\\")


def folded(path: _Path) -> str:
    return of(path).lower()


def isabs(path: _Path) -> bool:
    """Tell whether the path leads to the same place from any working directory of its drive."""
    return ntpath.isabs(path) or of(path).startswith("/")


def abspath(path: _Path) -> str:
    return of(ntpath.abspath(path))


def realpath(path: _Path) -> str:
    return of(ntpath.realpath(path))


def normpath(path: _Path) -> str:
    return of(ntpath.normpath(path))


def relpath(path: _Path, start: _Path) -> str:
    """Return the way from ``start`` to the path. To another drive there is none, so that stays absolute."""
    try:
        return of(ntpath.relpath(path, start))
    except ValueError:
        return abspath(path)


def join(path: _Path, *more: _Path) -> str:
    return of(ntpath.join(path, *more))


def expanduser(path: _Path) -> str:
    return of(ntpath.expanduser(path))


def getcwd() -> str:
    return of(os.getcwd())
