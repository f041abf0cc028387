"""Recognises the parallel run that this process is a worker of, under pytest-xdist and unittest-parallel.

It looks at what the main thread is running, and not at variables. A test that starts a runner would pass
those on, although that is a separate run. A pool that isn't recognised may serve any number of runs.
"""

import hashlib
import os
import socket
import sys
import threading
import traceback
from typing import NamedTuple

from ..system import procfs
from ..system.parent import starter_pid
from ..system.trees import is_running


class Run(NamedTuple):
    """One run of a parallel runner, on this machine."""

    name: str
    runner: int  # The id of the process that starts the workers.
    # If new workers follow those that have exited: a folder that the runner removes after the last one.
    runners_folder: str = ""

    def may_start_workers(self) -> bool:
        """Tell whether a worker may yet come, although none is running at the moment."""
        return os.path.isdir(self.runners_folder) and is_running(self.runner)


def current_run() -> Run | None:
    innermost = sys._current_frames().get(threading.main_thread().ident or 0)
    for frame, _ in traceback.walk_stack(innermost):
        module = frame.f_globals.get("__name__")
        if module == "__channelexec__" and "testrunuid" in frame.f_globals.get("workerinput", ()):
            return _run(frame.f_globals["workerinput"]["testrunuid"])
        if module == "unittest_parallel.main" and frame.f_code.co_name == "_run_tests_process":
            folder = frame.f_locals.get("temp_dir")  # It is made anew for each run.
            has_new_workers = getattr(frame.f_locals.get("args"), "disable_process_pooling", False)
            return _run(folder, folder if has_new_workers else "") if isinstance(folder, str) else None
    return None


def _run(runners_name: str, runners_folder: str = "") -> Run:
    """Name the run by its machine and its runner's process too, since users can choose xdist's name."""
    runner = starter_pid()
    status = procfs.status(runner)
    identity = (runners_name, socket.gethostname(), status.key if status else runner)
    return Run(hashlib.sha256(ascii(identity).encode()).hexdigest()[:20], runner, runners_folder)
