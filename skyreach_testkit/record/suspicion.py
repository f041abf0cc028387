"""Whether isolation could explain what a command did. The kernel doesn't say, so this goes by appearances."""

import enum
import re

from ..process.result import CommandResult, details_of

_PERMISSION_ERROR = re.compile(
    r"[Pp]ermission denied|PermissionError|EACCES|AccessDenied|readonly database|unable to open database"
    r"|[Oo]peration not permitted|EPERM"  # For a signal.
)
# How programs put a refusal when they leave out the system's reason. Node's TypeError is none.
_REFUSAL = re.compile(
    r"EROFS|EXDEV|not permitted|read-only|cross-device|denied|not (?:writ|read|access)\w+|os error 13"
    r"|(?:can ?not|can't|could ?not|couldn't|unable to|failed to) "
    r"(?:open|create|write|read(?! propert)|lock|access|make|bind|connect)",
    re.IGNORECASE,
)
_NOT_EXECUTABLE = 126
_NOT_FOUND = 127


class Sign(enum.IntEnum):
    """How strongly a command's end points to isolation."""

    NONE = 0
    SILENCE = 1  # It failed and gave no reason, so nothing points there, and nothing points elsewhere.
    POSSIBLE = 2
    REFUSAL = 3


def sign_in(code: int | None, output: str, *, gave_reason: bool) -> Sign:
    """Judge a command by its exit code and output. ``gave_reason``: it printed an error."""
    if _PERMISSION_ERROR.search(output):
        return Sign.REFUSAL
    if code in (0, _NOT_FOUND):
        return Sign.NONE
    if code is None or code < 0 or code == _NOT_EXECUTABLE or _REFUSAL.search(output):
        return Sign.POSSIBLE
    return Sign.NONE if gave_reason else Sign.SILENCE


def sign_in_result(result: CommandResult, output: str) -> Sign:
    details = details_of(result)
    code: int | None = result.returncode
    if code != 0 and (code is None or details.ending is not None):
        # It still runs, or the kit ended it. So only its words count.
        return sign_in(1, output, gave_reason=True)
    errors = result.stdout_bytes if details.stderr_is_merged else result.stderr_bytes
    return sign_in(code, output, gave_reason=bool(errors))
