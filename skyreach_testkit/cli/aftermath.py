"""Clears up after a test's process that died. ``storage/watcher.py`` has ``main`` run in a new Python.

The sandboxes stay for ``show``. Their processes are identified by the function that ``clean`` uses.
"""

import contextlib
import json
import os
import threading
import time
from collections.abc import Sequence

from ..builds.runs import Run
from ..builds.sharing import RunFolder
from ..builds.stored import remove_unneeded
from ..process.tree import can_list_processes, end_processes, has_exited
from ..record.reader import read_record
from ..storage import watcher
from ..storage.base import lock_base
from ..storage.removal import remove_short_paths
from ..storage.sandbox_paths import SandboxPaths
from ..system.locks import Lock


def main(owner: int, lines: Sequence[str]) -> None:
    """Clear up what the process with the id ``owner`` listed in these lines."""
    # The pipe also closes if a process that lives on closes all its descriptors.
    while can_list_processes() and not has_exited(owner):
        time.sleep(0.05)
    entries = [json.loads(line) for line in lines]
    sandboxes = [SandboxPaths(*details) for kind, *details in entries if kind == watcher.SANDBOX]
    # All at once, since each may have to wait for a program that ignores SIGTERM.
    threads = [threading.Thread(target=_end_sandbox, args=[paths]) for paths in sandboxes]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    remove_unneeded([SandboxPaths(*details) for kind, *details in entries if kind == watcher.BUILD])
    for base, *run in (details for kind, *details in entries if kind == watcher.RUN):
        with contextlib.suppress(OSError):
            RunFolder(base, Run(*run)).see_to_its_end()


def end_orphans(paths: SandboxPaths) -> list[str]:
    """End the commands that a killed run left, which may still be writing here. Return lines to print."""
    # The temp folder is made before the first process, even one that the record leaves out.
    if not os.path.lexists(paths.tmp) or read_record(paths).ended:
        return []
    return end_processes(f"{paths.marker}=", started_here=False)


def _end_sandbox(paths: SandboxPaths) -> None:
    """End a sandbox's processes, and remove what it has outside the base unless a ``shell`` needs that."""
    end_orphans(paths)
    # Under the base's lock, so that ``clean`` doesn't take this look for a test that still runs.
    with contextlib.suppress(OSError), lock_base(paths.base), Lock(paths.companion, wait=False) as lease:
        if lease.held:
            remove_short_paths(paths)
