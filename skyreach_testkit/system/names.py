"""The names that a file can't have on this system."""

import sys

from .windows.names import is_device as is_device_on_windows

if sys.platform == "win32":
    from .windows.names import check, check_distinct
else:
    from collections.abc import Iterable

    def check(path: str) -> None:
        """Raise ``ValueError`` if a part of this path is no usable name. Here every name is."""

    def check_distinct(paths: Iterable[str]) -> None:
        """Raise ``ValueError`` if this system takes two of these paths for the same."""


__all__ = ["check", "check_distinct", "is_device_on_windows"]
