"""The folder through which the workers of one run share their builds. It lies among the base's caches.

run-NAME/               Each worker holds a shared lock on it. The last one out removes it, and the builds.
    KEY.lock            Locked by the worker that builds. If that one dies, the next takes its place.
    KEY.json            What came of the build.
    KEY.needs.OTHER     Says that one build has asked for another, so that a circle is noticed.
"""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import socket
import sys
import threading
import time
import traceback
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from ..settings.outcome import Outcome
from ..storage import base, watcher
from ..storage.paths import SandboxPaths
from ..storage.removal import remove_cached
from ..system import files, processes, procfs
from ..system.writing import replace_file
from . import finished
from .finished import Build, Failed, Result, Skipped, remove_unneeded

ASKS_FOR_ITSELF = "a build asks for its own result: its function may ask only for other functions' builds"

_joined: dict[tuple[int, str, Run], RunFolder | None] = {}  # By process id, as a fork has none of the locks.
_joining = threading.Lock()


def join_run(base_folder: str, run: Run) -> RunFolder | None:
    """Return the run's folder, which this process holds from now on. Return None if that can't be done."""
    key = (os.getpid(), base_folder, run)
    with _joining:
        if key not in _joined:
            folder = RunFolder(base_folder, run)
            _joined[key] = folder if folder.join() else None
        return _joined[key]


class RunFolder:
    """One run's folder in one base."""

    def __init__(self, base_folder: str, run: Run) -> None:
        self._base = base_folder
        self._run = run
        self._name = base.RUN_PREFIX + run.name
        self._path = f"{base_folder}/{base.CACHES}/{self._name}"
        self._leases: list[files.Lock] = []
        self._building: dict[int, list[str]] = {}  # The keys that each thread is building, outermost first.

    def join(self) -> bool:
        """Hold the folder until this process ends. Return False if it can't be made, or locks don't work."""
        watcher.watch(watcher.RUN, (self._base, *self._run))
        finished.last_steps(os.getpid()).append(self._leave)
        try:
            base.make_base(self._base)
            self._leases.append(base.hold_caches(self._base))
            if not self._leases[0].held:
                return False
            while not self._hold():
                pass
            if not processes.LEAVES_ORPHANS:
                # Without a watcher, nobody else has removed what runs have left whose workers were killed.
                for name in glob.glob(f"{base.RUN_PREFIX}*", root_dir=os.path.dirname(self._path)):
                    with contextlib.suppress(OSError, ValueError):
                        _remove_if_deserted(self._base, name)
        except OSError:
            return False
        return True

    def _hold(self) -> bool:
        """Make the folder and lock it. Return False if a worker that was leaving removed it meanwhile."""
        with contextlib.suppress(FileExistsError):
            os.mkdir(self._path, 0o700)
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as unless_held:
            lease = unless_held.enter_context(files.Lock(self._path, shared=True))
            if lease.is_at(self._path):
                self._leases.append(lease)
                unless_held.pop_all()
                return True
        return False

    def result_of(self, key: str, make: Callable[[], Result]) -> Result:
        """Return what came of the build with this key. Wait for a worker that is at it, or else make it."""
        building = self._building.setdefault(threading.get_ident(), [])
        try:
            turn = self._wait_for_turn(key, building)
        except OSError:  # A test may have removed the base.
            return make()
        if turn is None:
            return Failed(ASKS_FOR_ITSELF)
        with turn:
            # This fails if nobody has built it, or if ``clean`` took it between two workers.
            with contextlib.suppress(OSError):
                return _from_note(json.loads(Path(self._path, f"{key}.json").read_bytes()))
            building.append(key)
            try:
                result = make()
            finally:
                building.pop()
            self.publish(key, result)
            return result

    def publish(self, key: str, result: Result) -> None:
        """Write down what came of a build, and leave its removal to the last worker."""
        with contextlib.suppress(OSError):  # Then the others build their own.
            replace_file(f"{self._path}/{key}.json", json.dumps(_as_note(result)).encode())
            if isinstance(result, Build):
                finished.share(result)

    def _wait_for_turn(self, key: str, building: list[str]) -> files.Lock | None:
        """Lock a key. Return None if its build needs one that this thread is making: neither could end."""
        if building:
            Path(self._path, f"{building[-1]}.needs.{key}").touch()
            if self._needed_by(key).intersection(building):
                return None
        Path(self._path, f"{key}.lock").touch()
        return files.Lock(f"{self._path}/{key}.lock")

    def _needed_by(self, key: str) -> set[str]:
        """Return the keys that this build has asked for, directly or through others."""
        pairs = [name.split(".needs.") for name in glob.glob("*.needs.*", root_dir=self._path)]
        found = {key}
        while more := {needed for asker, needed in pairs if asker in found} - found:
            found |= more
        return found - {key}

    def _leave(self) -> None:
        """Let go of the folder at an orderly exit."""
        for lease in self._leases:
            lease.release()
        with contextlib.suppress(OSError):
            if not self._run.may_start_workers():
                _remove_if_deserted(self._base, self._name)
            elif self._is_deserted():
                return  # The watcher calls ``see_to_its_end``.
        watcher.forget(watcher.RUN, (self._base, *self._run))

    def see_to_its_end(self) -> None:
        """Stand in for a worker that is gone: if it was the last, remove the builds once none can follow."""
        if self._run.may_start_workers():
            if not self._is_deserted():
                return
            with files.Lock(self._path, shared=True):
                while self._run.may_start_workers():
                    time.sleep(0.05)
        _remove_if_deserted(self._base, self._name)

    def _is_deserted(self) -> bool:
        with files.Lock(self._path, wait=False) as probe:
            return bool(probe.held)


def _remove_if_deserted(base_folder: str, name: str) -> None:
    """Remove a run's folder and its builds, unless a worker holds it."""
    folder = f"{base_folder}/{base.CACHES}/{name}"
    with files.Lock(folder, wait=False) as lease:
        if not lease.held:
            return
        # If this process is killed halfway, no worker may take up a build that is half removed.
        for note_name in glob.glob("*.json", root_dir=folder):
            os.replace(f"{folder}/{note_name}", f"{folder}/{note_name}.withdrawn")
        notes = [json.loads(path.read_bytes()) for path in Path(folder).glob("*.withdrawn")]
        builds = [each for note in notes if "paths" in note for each in (note, *note["needs"])]
        remove_unneeded({SandboxPaths(*build["paths"]) for build in builds})
        remove_cached(base_folder, [name])


def _as_note(result: Result) -> dict[str, Any]:
    if isinstance(result, Failed):
        return {"failure": result.message}
    if isinstance(result, Skipped):
        is_xfail = Outcome.of(result.error) is Outcome.EXPECTED_FAILURE
        return {"xfail" if is_xfail else "skip": str(result.error)}
    return {"paths": result.paths.parts, "modes": result.modes, "needs": list(map(_as_note, result.needs))}


def _from_note(note: dict[str, Any]) -> Result:
    if "failure" in note:
        return Failed(note["failure"])
    if "xfail" in note and "pytest" in sys.modules:
        return Skipped(sys.modules["pytest"].xfail.Exception(note["xfail"]))
    if "paths" not in note:
        return Skipped(unittest.SkipTest(*note.values()))  # pytest honours that too.
    return _adopted(note)


def _adopted(note: dict[str, Any]) -> Build:
    return finished.adopt(SandboxPaths(*note["paths"]), list(map(_adopted, note["needs"])), note["modes"])


# Recognising the parallel run that this process is a worker of, under pytest-xdist and unittest-parallel.
#
# It looks at what the main thread is running, and not at variables. A test that starts a runner would pass
# those on, although that is a separate run. A pool that isn't recognised may serve any number of runs.


class Run(NamedTuple):
    """One run of a parallel runner, on this machine."""

    name: str
    runner: int  # The id of the process that starts the workers.
    # If new workers follow those that have exited: a folder that the runner removes after the last one.
    runners_folder: str = ""

    def may_start_workers(self) -> bool:
        """Tell whether a worker may yet come, although none is running at the moment."""
        return os.path.isdir(self.runners_folder) and processes.is_running(self.runner)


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
    runner = processes.starter_pid()
    status = procfs.status(runner)
    identity = (runners_name, socket.gethostname(), status.key if status else runner)
    return Run(hashlib.sha256(ascii(identity).encode()).hexdigest()[:20], runner, runners_folder)
