"""The functions of ``system/names.py`` for Windows.

The rules are those of Microsoft's "Naming Files, Paths, and Namespaces".
"""

import re
from collections.abc import Iterable

_DEVICES = {"con", "prn", "aux", "nul", "conin$", "conout$"}
_PORTS = {port + digit for port in ("com", "lpt") for digit in "0123456789\xb9\xb2\xb3"}


def is_device(name: str) -> bool:
    """Tell whether Windows takes this name for a device. It does so with any ending, as in ``aux.txt``."""
    stem = name.partition(".")[0].rstrip(" ").lower()
    return stem in _DEVICES or stem in _PORTS


def check(path: str) -> None:
    """Raise ``ValueError`` if a part of this path, which has forward slashes and no drive, is reserved."""
    for name in path.split("/"):
        if sign := re.search(r'[<>:"|?*\x00-\x1f]', name):
            reason = f"a name can't have {sign[0]!r} in it"
        elif name.endswith((".", " ")) and name not in (".", ".."):
            reason = "a dot or a space at the end of a name is dropped"
        elif is_device(name):
            reason = f"{name!r} is the name of a device"
        else:
            continue
        raise ValueError(f"the path {path!r} can't be made on Windows, where {reason}: choose another name")


def check_distinct(paths: Iterable[str]) -> None:
    """Raise ``ValueError`` if two of these paths, or two folders above them, differ only in case."""
    seen: dict[str, str] = {}
    for path in paths:
        while path and (other := seen.get(path.lower())) != path:
            if other is not None:
                raise ValueError(
                    f"{other!r} and {path!r} differ only in case, so on Windows they are the same: "
                    "spell them alike, or rename one"
                )
            seen[path.lower()] = path
            path = path.rpartition("/")[0]
