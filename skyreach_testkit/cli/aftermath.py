"""Clears up after a test's process that died. ``storage/watcher.py`` has ``main`` run in a new Python.

The sandboxes stay for ``show``. Their processes are identified by the function that ``clean`` uses,
which is also given each program that was running, or was writing to a command's pipes.
"""

import collections
import contextlib
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from ..builds.finished import remove_unneeded
from ..builds.sharing import Run, RunFolder
from ..storage import watcher
from ..storage.base import lock_base
from ..storage.paths import SandboxPaths
from ..storage.removal import remove_short_paths
from ..system import files, processes, procfs
from ..system.procfs import ProcessKey

_STDOUT_AND_STDERR = (1, 2)


def main(owner: int, lines: Sequence[str]) -> None:
    """Clear up what the process with the id ``owner`` listed in these lines."""
    # The pipe also closes if a process that lives on closes all its descriptors.
    while processes.is_running(owner):
        time.sleep(0.05)
    listed = collections.defaultdict(list)
    for kind, *details in map(json.loads, lines):
        listed[kind].append(details)
    sandboxes = [SandboxPaths(*details) for details in listed[watcher.SANDBOX]]
    programs = collections.defaultdict(list)
    for marker, pid, started in listed[watcher.PROGRAM]:
        programs[marker.partition("=")[0]].append(ProcessKey(pid, started))
    # A program may have started, and cleared its environment, just before the owner could tell its id.
    # An older process isn't that program, but may be a server to which the program has passed its pipes.
    for marker, began, *pipes in listed[watcher.OUTPUT]:
        newer = [status.key for status in procfs.living(since=began).values() if status.key.started >= began]
        writers = [key for key in newer if set(procfs.pipes_of(key.pid, _STDOUT_AND_STDERR)) & set(pipes)]
        programs[marker.partition("=")[0]] += writers
    # All at once, since each may have to wait for a program that ignores SIGTERM.
    with ThreadPoolExecutor(len(sandboxes) + 1) as pool:
        for paths in sandboxes:
            pool.submit(_end_sandbox, paths, programs[paths.marker])
    remove_unneeded([SandboxPaths(*details) for details in listed[watcher.BUILD]])
    for base, *run in listed[watcher.RUN]:
        with contextlib.suppress(OSError):
            RunFolder(base, Run(*run)).see_to_its_end()


def _end_sandbox(paths: SandboxPaths, programs: list[ProcessKey]) -> None:
    """End a sandbox's processes, and remove what it has outside the base unless a ``shell`` needs that."""
    processes.end_processes(f"{paths.marker}=", programs)
    # Under the base's lock, so that ``clean`` doesn't take this look for a test that still runs.
    with (
        contextlib.suppress(OSError),
        lock_base(paths.base),
        files.Lock(paths.companion, wait=False) as lease,
    ):
        if lease.held:
            remove_short_paths(paths)
