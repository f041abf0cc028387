"""The kernel's Landlock interface, through ctypes."""

import errno
import functools
import os
import stat
import struct
from collections.abc import Iterable
from typing import Any

from ..system import conventions, files

# The numbers of the system calls, and their flags.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_FOR_VERSION = 1
_RULE_FOR_A_PATH = 1
_PR_SET_NO_NEW_PRIVS = 38
_MOST_HELD_OPEN = 64  # A process may be allowed only 1,024 open files, and have many sandboxes.

# Executing, listing names and device ioctls are left unhandled, and so allowed.
_READ_FILE = 1 << 2
_CONNECT_TO_SOCKET = 1 << 16
_READ = _READ_FILE | _CONNECT_TO_SOCKET
_WRITE_FILE = 1 << 1
_MOVE_ACROSS_FOLDERS = 1 << 13
_TRUNCATE = 1 << 14
_REMOVE_MAKE_AND_MOVE = sum(1 << bit for bit in range(4, 14))
_WRITE = _WRITE_FILE | _TRUNCATE | _REMOVE_MAKE_AND_MOVE
_BIND_AND_CONNECT_TCP = 0b11
_SCOPE_SIGNALS = 1 << 1

# The first versions that have these abilities.
SIGNALS_ABI = 6
SOCKETS_ABI = 9


@functools.cache
def _libc() -> Any:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    libc.syscall.restype = ctypes.c_long
    # Each argument fills a register, whether it is a number, bytes or None.
    libc.syscall.argtypes = libc.prctl.argtypes = [ctypes.c_void_p] * 5
    return libc


def _call(function: Any, *args: int | bytes | None) -> int:
    """Call a function of ``_libc`` with its five arguments. Raise ``OSError`` if it fails."""
    result: int = function(*args)
    if result < 0:
        import ctypes

        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


@functools.cache
def probe() -> tuple[int, str]:
    """Return the kernel's ABI version; or 0, and why."""
    if conventions.SYSTEM != "Linux":
        return 0, "Landlock exists only on Linux"
    try:
        return _call(_libc().syscall, _CREATE_RULESET, None, 0, _ASK_FOR_VERSION, 0), ""
    except ImportError:
        return 0, "this Python has no ctypes, which Landlock is called through"
    except (OSError, AttributeError) as error:
        return 0, f"Landlock is missing from this kernel, disabled, or blocked by a container: {error}"


def usable_abi() -> int:
    abi, _ = probe()
    return abi if abi >= 2 else 0


def shortfalls(*, refuse_tcp: bool) -> list[str]:
    """The parts of a policy that this machine can't enforce."""
    abi, why = probe()
    if abi == 1:
        why = "Landlock ABI 1 would break renames across folders; Linux 5.19 is needed"
    if why:
        return [f"commands run without isolation ({why})"]
    missing = []
    if abi < 3:
        missing.append("truncating a file is not stopped (that needs Landlock ABI 3, Linux 6.2)")
    if abi < 4 and refuse_tcp:
        missing.append("allow_tcp=False is not enforced (that needs Landlock ABI 4, Linux 6.7)")
    return missing


def extras() -> list[str]:
    """Say whether this machine has the abilities that are used where they exist, but never required."""
    abi = usable_abi()
    return [
        "signals stay in the sandbox"
        if abi >= SIGNALS_ABI
        else f"signals are not stopped (that needs Landlock ABI {SIGNALS_ABI}, Linux 6.12)",
        "sockets in unreadable places are closed"
        if abi >= SOCKETS_ABI
        else f"sockets in unreadable places are open (closing them needs Landlock ABI {SOCKETS_ABI})",
    ]


Rules = Iterable[tuple[str, int]]  # Each is a path, and the rights at and below it.


class Ruleset:
    """What a thread, and every process that it starts, may still do once it has restricted itself."""

    def __init__(self, rules: Rules, files: int, network: int = 0, scopes: int = 0) -> None:
        """The rights in ``files`` and ``network`` are refused, except where a rule grants them."""
        # An older kernel accepts the fields that it doesn't know, as long as they are zero.
        attributes = struct.pack("=QQQ", files, network, scopes)
        self._fd = _call(_libc().syscall, _CREATE_RULESET, attributes, len(attributes), 0, 0)
        self._open = [self._fd]  # And then the folders that are held open.
        try:
            for path, rights in rules:
                self._allow(path, rights)
        except BaseException:
            self.close()
            raise

    def _allow(self, path: str, rights: int) -> None:
        """Grant rights at and below a path. A link, or a path that can't be reached, grants nothing."""
        try:
            target = os.open(path, files.PATH_ONLY)
        except OSError as error:
            if error.errno in (errno.EMFILE, errno.ENFILE):
                raise
            return
        try:
            mode = os.fstat(target).st_mode
            if not stat.S_ISDIR(mode):
                rights &= _READ | _WRITE_FILE | _TRUNCATE
            if not stat.S_ISLNK(mode):
                rule = struct.pack("=Qi", rights, target)
                _call(_libc().syscall, _ADD_RULE, self._fd, _RULE_FOR_A_PATH, rule, 0)
            # On 9p and Docker Desktop's mounts, a rule can lapse once its folder is closed.
            if stat.S_ISDIR(mode) and len(self._open) <= _MOST_HELD_OPEN:
                self._open.append(target)
        finally:
            if target != self._open[-1]:
                os.close(target)

    def restrict_this_thread(self) -> None:
        _call(_libc().prctl, _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call(_libc().syscall, _RESTRICT_SELF, self._fd, 0, 0, 0)

    def close(self) -> None:
        while self._open:
            os.close(self._open.pop())


def file_ruleset(writable: Iterable[str], readable: Iterable[str], *, refuse_tcp: bool) -> Ruleset:
    """Return a ruleset that refuses all that this kernel can, except at and below these paths.

    Reading and writing share it, since Linux allows a process only 16 layers, and suites nest.
    """
    write = _WRITE if usable_abi() >= 3 else _WRITE & ~_TRUNCATE
    read = _READ if usable_abi() >= SOCKETS_ABI else _READ_FILE
    rules = dict.fromkeys(writable, write)
    for path in readable:
        rules[path] = rules.get(path, 0) | read
    network = _BIND_AND_CONNECT_TCP if refuse_tcp and usable_abi() >= 4 else 0
    return Ruleset(rules.items(), read | write, network)


def outer_ruleset(*, refuse_signals: bool) -> Ruleset:
    """Return a ruleset that refuses nothing but, if it can, signals to processes that aren't under it."""
    scopes = _SCOPE_SIGNALS if refuse_signals and usable_abi() >= SIGNALS_ABI else 0
    # A layer that says nothing about moving files across folders may refuse that.
    return Ruleset([("/", _MOVE_ACROSS_FOLDERS)], _MOVE_ACROSS_FOLDERS, scopes=scopes)
