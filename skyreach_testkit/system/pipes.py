"""The pipes between the kit and a program. The kit never waits at its own end of one.

``output_pipe`` and ``input_pipe`` return a reading and a writing descriptor, as ``os.pipe`` does. Once the
kit's end has been through ``never_block``, it is used with ``read`` and ``wait_for_ready``, or an ``Outlet``.
``empty_input`` returns a stdin that is at its end, and isn't a terminal.
"""

import sys

if sys.platform == "win32":
    from os import pipe as input_pipe

    from .windows.outlet import Outlet
    from .windows.pipes import empty_input, never_block, output_pipe, read, wait_for_ready
else:
    import os
    from os import pipe as input_pipe
    from os import pipe as output_pipe
    from os import read

    from .posix.outlet import Outlet
    from .posix.readiness import wait_for_ready

    def empty_input() -> int:
        return os.open(os.devnull, os.O_RDWR)

    def never_block(fd: int) -> None:
        os.set_blocking(fd, False)


__all__ = ["Outlet", "empty_input", "input_pipe", "never_block", "output_pipe", "read", "wait_for_ready"]
