"""What every system must know of Windows' paths, since snapshots and kept sandboxes travel between them."""

import functools
import json
import os
import re
import urllib.parse
from collections.abc import Iterable

# Spelling a folder in a text with forward slashes
#
# One folder has many spellings: C:\a, c:/A, C:\\a in JSON and in a repr, \\?\C:\a, and file:///C:/a or
# C%3A%5Ca in a URL. Backslashes elsewhere in the text are left alone.

_SEPARATOR = r"(?:\\?/|\\{1,8}|%2F|%5C)"
# The third slash of a file URL is part of the path on POSIX. Then there is the prefix for long paths.
_BEFORE_A_DRIVE = r"(?:(?<=file://)/|(?:\\{2,4}\?\\{1,2}|//\?/))?"
_END_OF_A_NAME = r"(?![\w-]|\.\w)"
_NO_PART_OF_A_NAME = r"""\\/<>:"'|?*\x00-\x1f"""
_NEXT_BACKSLASH = rf"(?:/[^ {_NO_PART_OF_A_NAME}]+)*(?P<backslash>\\{{1,2}})(?!/)"
_ESCAPED = tuple("bfnrtux\"'")
_MOST_LOOKED_BACK = 4096


def respell(text: str, folders: Iterable[str]) -> str:
    """Spell each of these folders in the text as it is given here, and what is below it with ``/``."""
    lowered = text.lower()
    for folder in sorted(folders, key=len, reverse=True):
        name = folder.rpartition("/")[2]
        if "/" in folder and any(form.lower() in lowered for form in _forms(name)):
            text = _respell_folder(text, folder)
    return text


def _respell_folder(text: str, folder: str) -> str:
    pieces = []
    position = 0
    while match := _folder_pattern(folder).search(text, position):
        separator = match["separator"]
        if separator == "/":
            separator = _backslash_further_on(text, match.end()) or separator
        below = _below_pattern(separator).match(text, match.end())
        assert below is not None  # It may be empty.
        pieces += [text[position : match.start()], folder, _slashed(below[0], separator)]
        position = below.end()
    return "".join([*pieces, text[position:]])


def _backslash_further_on(text: str, start: int) -> str:
    r"""Return the backslash with which a path such as ``C:/a\b`` goes on, or nothing.

    Between quotes, ``\n`` and its kin are taken for escapes.
    """
    match = re.compile(_NEXT_BACKSLASH).match(text, start)
    if match is None:
        return ""
    if match["backslash"] == "\\" and text.startswith(_ESCAPED, match.end()):
        line = text[max(start - _MOST_LOOKED_BACK, 0) : start].rpartition("\n")[2]
        if line.count('"') % 2 or line.count("'") % 2:
            return ""
    return match["backslash"]


def _forms(name: str) -> list[str]:
    """Return a name as it is, and as JSON and URLs have it."""
    safe_sets = ("", "!$&'()*+,;=:@")
    in_urls = [urllib.parse.quote(os.fsencode(name), safe=safe) for safe in safe_sets]
    return list(dict.fromkeys([name, json.dumps(name)[1:-1], repr(name)[1:-1], *in_urls]))


@functools.lru_cache(maxsize=128)
def _folder_pattern(folder: str) -> re.Pattern[str]:
    """Compile a pattern for any spelling of the folder. Its last separator is the group ``separator``."""
    *above, last = [f"(?:{'|'.join(map(re.escape, _forms(name)))})" for name in folder.split("/")]
    start = _BEFORE_A_DRIVE if folder[1:2] == ":" else ""
    whole = f"{start}{_SEPARATOR.join(above)}(?P<separator>{_SEPARATOR}){last}{_END_OF_A_NAME}"
    return re.compile(whole, re.IGNORECASE)


@functools.lru_cache(maxsize=16)
def _below_pattern(separator: str) -> re.Pattern[str]:
    r"""Compile a pattern for the rest of a path, up to its last separator.

    Only the folder's own kind of backslash counts: after ``C:\\a`` in JSON, ``\n`` is a line break.
    A name may hold spaces, but can't end in one.
    """
    if not separator.endswith("\\"):
        return re.compile(r"(?:%5[Cc][\w.~-]*(?:%(?!5[Cc])\w\w[\w.~-]*)*)*")
    escape = r"|\\u[0-9a-fA-F]{4}" if len(separator) > 1 else ""
    name = rf"(?:[^{_NO_PART_OF_A_NAME}]{escape}){{1,255}}(?<! )"
    step = f"(?:{re.escape(separator)}|/)"
    return re.compile(f"(?:{step}(?:{name}{step})*)?")


def _slashed(below: str, separator: str) -> str:
    return below.replace(separator, "/") if separator.endswith("\\") else re.sub("%5[Cc]", "%2F", below)


# The names of devices, from Microsoft's "Naming Files, Paths, and Namespaces"

_DEVICES = {"con", "prn", "aux", "nul", "conin$", "conout$"}
_PORTS = {port + digit for port in ("com", "lpt") for digit in "0123456789\xb9\xb2\xb3"}


def is_device(name: str) -> bool:
    """Tell whether Windows takes this name for a device. It does so with any ending, as in ``aux.txt``."""
    stem = name.partition(".")[0].rstrip(" ").lower()
    return stem in _DEVICES or stem in _PORTS
