"""Tells, by Linux's /proc, that a program will do nothing more until it gets input, or that it sleeps.

The first is so if each of its threads is in a system call that waits without a time limit, and nothing but
its terminal is likely to wake one. In any doubt the answer is no, and the caller has to wait and see.
"""

import os
import platform
import re
from pathlib import Path

from . import procfs

# Lines of /proc/PID/syscall, which are the call's number and then its arguments.
_NO_LIMIT = "(0x0|0xf{8}|0xf{16})"  # A null pointer, or -1. With a limit of 0 ms, a call never sleeps.
_ENDLESS_WAITS = {
    "x86_64": (
        r"0 (?P<fd>\w+) "  # read
        r"|(34|61|130|247) "  # pause, wait4, rt_sigsuspend, waitid
        rf"|(7|271)( \w+){{2}} {_NO_LIMIT} "  # poll, ppoll
        rf"|(202|232|281|441)( \w+){{3}} {_NO_LIMIT} "  # futex, and the three forms of epoll_wait
        rf"|(23|270)( \w+){{4}} {_NO_LIMIT} "  # select, pselect6
    ),
    "aarch64": (
        r"63 (?P<fd>\w+) "  # read
        r"|(95|133|260) "  # waitid, rt_sigsuspend, wait4
        rf"|73( \w+){{2}} {_NO_LIMIT} "  # ppoll
        rf"|(22|98|441)( \w+){{3}} {_NO_LIMIT} "  # epoll_pwait, futex, epoll_pwait2
        rf"|72( \w+){{4}} {_NO_LIMIT} "  # pselect6
    ),
}
# nanosleep, clock_nanosleep, and a select on nothing.
_SLEEPS = {"x86_64": r"(35|230) |(23|270) 0x0 ", "aarch64": r"(101|115) |72 0x0 "}
# A socket or another terminal may lead to a server that is still at work, as tmux's does.
_OTHER_WAKERS = re.compile(r"socket:|anon_inode:\[(timerfd|signalfd)|/dev/(pts/)?ptmx")
_ALARM = 1 << 13  # SIGALRM's bit in a set of signals. No file shows whether its timer is running.


def waits_for_input(leader: int) -> bool:
    """Tell whether the whole session of that process is at rest until something is typed."""
    try:
        # Threads are seen one after another, and work can pass between them. So none may have run meanwhile.
        return bool(first := _switches_if_waiting(leader)) and first == _switches_if_waiting(leader)
    except OSError:  # A thread has just ended, or may not be looked into.
        return False


def is_asleep(pid: int) -> bool:
    """Tell whether that process or a descendant only lets time pass, and reads nothing. False if unknown."""
    call = re.match(_SLEEPS.get(platform.machine(), "(?!)"), procfs.read(pid, "syscall").decode())
    return bool(call) or any(map(is_asleep, map(int, procfs.read(pid, f"task/{pid}/children").split())))


def _switches_if_waiting(leader: int) -> dict[Path, list[bytes]]:
    """Return how often each thread of the session has run so far, or nothing unless all of them wait."""
    # No process that is older than the leader can be in its session, so those needn't be read again.
    everyone = procfs.living(since=seen.key.started) if (seen := procfs.status(leader)) else {}
    members = {pid for pid, seen in everyone.items() if seen.session == leader}
    if any(seen.parent in members and seen.session != leader for seen in everyone.values()):
        return {}  # The program may be waiting for that child.
    switches = {}
    for thread in [thread for pid in members for thread in Path(f"/proc/{pid}/task").iterdir()]:
        call = re.match(_ENDLESS_WAITS.get(platform.machine(), "(?!)"), (thread / "syscall").read_text())
        status = (thread / "status").read_bytes()
        caught_signals = int(status.partition(b"\nSigCgt:")[2].split()[0], 16)
        if not call or b"\nState:\tS" not in status or caught_signals & _ALARM:
            return {}
        if call["fd"] and not os.readlink(f"{thread}/fd/{int(call['fd'], 16)}").startswith(
            ("/dev/pts/", "/dev/tty")
        ):
            return {}
        switches[thread] = re.findall(rb"ctxt_switches:\s*\d+", status)
    files = [os.readlink(fd) for pid in members for fd in Path(f"/proc/{pid}/fd").iterdir()]
    return {} if any(map(_OTHER_WAKERS.match, files)) else switches
