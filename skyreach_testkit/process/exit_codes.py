"""The exit codes with which Windows reports a crash. No other system has codes this large."""

_NAMES = {
    0x40000015: "fatal application exit",
    0x80000003: "breakpoint",
    0xC0000005: "access violation",
    0xC000001D: "illegal instruction",
    0xC0000094: "division by zero",
    0xC00000FD: "stack overflow",
    0xC0000135: "DLL not found",
    0xC0000139: "entry point not found",
    0xC0000142: "DLL failed to start",
    0xC0000374: "heap corruption",
    0xC0000409: "abort, or stack buffer overrun",
    0xE0434352: "unhandled .NET exception",
    0xE06D7363: "unhandled C++ exception",
}
_SYSTEM_ERRORS = range(0xC0000000, 0xC0010000)  # Not all large codes: exit(-1) gives 0xFFFFFFFF.
_ENDED_BY_CTRL_C = 0xC000013A


def is_windows_crash(code: int) -> bool:
    return code in _NAMES or (code in _SYSTEM_ERRORS and code != _ENDED_BY_CTRL_C)


def windows_cause(code: int) -> str | None:
    """Return what made Windows end a program with this code, or None if it is an ordinary one."""
    if code == _ENDED_BY_CTRL_C:
        return "Ctrl-C or Ctrl-Break"
    if not is_windows_crash(code):
        return None
    return f"0x{code:08X} ({_NAMES[code]})" if code in _NAMES else f"0x{code:08X}"
