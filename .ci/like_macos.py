"""Run unittest without Landlock, in a mount namespace where .ci/run has already emptied /proc.

The arguments are unittest's. If the first is ``--without-poll``, this process also lacks ``select.poll``.
"""

import ctypes
import errno
import os
import select
import struct
import sys

LANDLOCK_CREATE_RULESET = 444
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD_WORD, JUMP_IF_EQUAL, RETURN = 0x20, 0x15, 0x06
ALLOW, FAIL_WITH_ERRNO = 0x7FFF0000, 0x00050000


def hide_landlock():
    """Make the kernel tell this process and all its descendants that it has no Landlock."""
    instructions = [
        (LOAD_WORD, 0, 0, 0),  # The system call's number.
        (JUMP_IF_EQUAL, 0, 1, LANDLOCK_CREATE_RULESET),
        (RETURN, 0, 0, FAIL_WITH_ERRNO | errno.ENOSYS),
        (RETURN, 0, 0, ALLOW),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = ctypes.create_string_buffer(struct.pack("HP", len(instructions), ctypes.addressof(code)))
    prctl = ctypes.CDLL(None, use_errno=True).prctl
    prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
    for args in (
        (PR_SET_NO_NEW_PRIVS, 1, 0),
        (PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program)),
    ):
        if prctl(*args, 0, 0):
            raise OSError(ctypes.get_errno(), "could not install the seccomp filter")


def main():
    if os.listdir("/proc"):
        sys.exit("/proc isn't empty. Use: .ci/run macos")
    hide_landlock()
    if sys.argv[1:2] == ["--without-poll"]:
        del sys.argv[1], select.poll
    sys.path[0] = os.getcwd()
    # Only now, since subprocess and selectors look for select.poll when they are imported.
    import unittest

    unittest.main(module=None)


if __name__ == "__main__":
    main()
