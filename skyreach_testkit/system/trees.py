"""Starting a command so that all its descendants can be found, and ending those and no others.

A ``CommandTree`` is the processes of one command, and a ``SandboxTree`` what a sandbox's finished commands
have left running. ``end_processes`` finds those of a run that died, if the system ``LEAVES_ORPHANS``.
"""

import sys

if sys.platform == "win32":
    from .windows.trees import (
        LEAVES_ORPHANS,
        CommandTree,
        SandboxTree,
        can_list_processes,
        end_processes,
        is_running,
    )
else:
    from .posix.descendants import can_list_processes, end_processes, is_running
    from .posix.trees import LEAVES_ORPHANS, CommandTree, SandboxTree

__all__ = [
    "LEAVES_ORPHANS",
    "CommandTree",
    "SandboxTree",
    "can_list_processes",
    "end_processes",
    "is_running",
]
