"""The default redactions.

Each pattern begins with a lone character class, and looks behind only once its start has matched. That lets
the regex engine skip ahead, and is several times faster on large output.
"""

import re

_END = r"(?![0-9A-Za-z])"


def after_escape(size: int) -> str:
    """Return a pattern that holds if the last ``size`` characters follow a JSON escape or a colour code."""
    taken = f".{{{size}}}"
    colour = "|".join(rf"(?<=[\[;][0-9]{{{digits}}}m{taken})" for digits in range(4))
    return rf"(?<=[mnrt]{taken})(?:(?<=\\[nrt]{taken})|{colour})"


def boundary(size: int) -> str:
    """Return a pattern that holds if the last ``size`` characters start a word.

    A word may start after an underscore, as in ``session_<id>``, and after an escape that ends in a letter.
    """
    return rf"(?:(?<![0-9A-Za-z].{{{size}}})|{after_escape(size)})"


def _uuid_rest(digit: str) -> str:
    """Return a pattern for what follows a UUID's first hyphen, with all its digits in one letter case."""
    return rf"(?<={digit}{{8}}-)(?:{digit}{{4}}-){{3}}{digit}{{12}}"


_ULID = rf"[0-7][0-9A-HJKMNP-TV-Z]{{25}}{boundary(26)}(?<![0-9]{{26}}){_END}"
_UUID = (
    rf"[0-9A-Fa-f][0-9A-Fa-f]{{7}}-{boundary(9)}"
    + rf"(?:{_uuid_rest('[0-9a-f]')}|{_uuid_rest('[0-9A-F]')}){_END}"
)
_COMMIT = rf"[0-9a-f][0-9a-f]{{7}}{boundary(8)}[0-9a-f]{{32}}{_END}"
_TS = (
    rf"[0-9][0-9]{{3}}-{boundary(5)}"
    + r"[01][0-9]-[0-3][0-9][T ][0-2][0-9]:[0-5][0-9]:[0-6][0-9](?:\.[0-9]+)?"
    + r"(?:Z|[+-][0-2][0-9]:[0-5][0-9]| UTC)"
    + _END
)
_PID = (
    r"[0-9](?:(?<=\bpid .)|(?<=\\npid .)|(?<=\"pid\": .)|(?<=\"pid\":.)|(?<=\(node:.)(?=[0-9]*\)))[0-9]*"
    + _END
)

DEFAULT_REDACTIONS: tuple[tuple[re.Pattern[str], str], ...] = (
    (re.compile(_ULID), "[ULID]"),
    (re.compile(_UUID), "[UUID]"),
    (re.compile(_COMMIT), "[COMMIT]"),
    (re.compile(_TS), "[TS]"),
    (re.compile(_PID), "[PID]"),
)
