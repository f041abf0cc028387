"""Whether isolation could explain what a command did. The kernel doesn't say, so this goes by appearances."""

import re

from ..process.result import CommandResult, details_of

_PERMISSION_ERROR = re.compile(
    r"[Pp]ermission denied|PermissionError|EACCES|AccessDenied|readonly database|unable to open database"
)
# How programs put a refusal when they leave out the system's reason. Node's TypeError is none.
_REFUSAL = re.compile(
    r"EPERM|EROFS|EXDEV|not permitted|read-only|cross-device|denied|not (?:writ|read|access)\w+|os error 13"
    r"|(?:can ?not|can't|could ?not|couldn't|unable to|failed to) "
    r"(?:open|create|write|read(?! propert)|lock|access|make|bind|connect)",
    re.IGNORECASE,
)
_NOT_EXECUTABLE = 126


def names_permission_error(output: str) -> bool:
    return _PERMISSION_ERROR.search(output) is not None


def could_be_refused(code: int | None, output: str, *, gave_reason: bool) -> bool:
    """Tell whether isolation could explain a failure. ``gave_reason``: the command printed an error."""
    is_abrupt = code is None or code < 0 or code == _NOT_EXECUTABLE
    return is_abrupt or not gave_reason or _REFUSAL.search(output) is not None


def result_could_be_refused(result: CommandResult, output: str) -> bool:
    details = details_of(result)
    if result.returncode == 0:
        return False
    if details.ending is not None:  # Then its exit code and its silence are the kit's doing.
        return _REFUSAL.search(output) is not None
    errors = result.stdout_bytes if details.stderr_is_merged else result.stderr_bytes
    return could_be_refused(result.returncode, output, gave_reason=bool(errors))
