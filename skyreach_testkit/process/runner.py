"""Runs one sandbox's commands, and ends whatever is left of them."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from types import EllipsisType
from typing import Protocol

from ..isolation.confinement import Confinement
from ..isolation.workers import collector_paused
from ..launch.context import Launch
from ..system import procfs
from ..text.display import first_few
from . import tree
from .job import TIMED_OUT, Job
from .leftovers import LeftoverOutput
from .result import CommandResult, CommandTimeout
from .streams import Streams

MAX_OUTPUT = 64 * 1024 * 1024


class Journal(Protocol):
    def started(self, launch: Launch, stdin: bytes | None) -> int: ...
    def finished(self, number: int, result: CommandResult) -> None: ...
    def note(self, lines: list[str]) -> None: ...


def checked_timeout(timeout: float | EllipsisType | None, default: float | None = None) -> float | None:
    if isinstance(timeout, EllipsisType):
        return default
    if timeout is not None and (not isinstance(timeout, (int, float)) or not timeout >= 0):
        raise ValueError(f"timeout must be a number of seconds, or None for no limit, not {timeout!r}")
    return None if timeout is None or timeout > threading.TIMEOUT_MAX else timeout


class Runner:
    """``marker`` names the environment variable by which this runner's processes are known."""

    def __init__(self, marker: str, confinement: Confinement, journal: Journal) -> None:
        self._marker, self._confinement, self._journal = marker, confinement, journal
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._running: dict[Job, int | None] = {}  # With its number in the journal.
        self._left_behind: set[procfs.Identity] = set()
        self._leftovers: list[LeftoverOutput] = []
        self._closed = False

    def run(
        self, launch: Launch, stdin: bytes | None, timeout: float | None, max_output: int, *, log: bool = True
    ) -> CommandResult:
        with collector_paused:
            job = self._begin(launch, max_output, stdin=stdin, log=log)
            job.supervise(timeout, self._finished)
        job.raise_if_broken()
        assert job.result is not None
        if job.ending == TIMED_OUT and timeout is not None:
            raise CommandTimeout(job.result, timeout)
        return job.result

    def run_in_background(self, launch: Launch, max_output: int) -> Job:
        """Start it as ``run`` does, with stdin open. The caller keeps the collector paused."""
        job = self._begin(launch, max_output, talks=True)
        _in_thread(lambda: job.supervise(None, self._finished))
        return job

    def spawn(self, launch: Launch, max_output: int, *, tty: bool) -> Job:
        """Only the start is a worker's job, so the collector needn't be paused while the program runs."""
        with collector_paused:
            job = self._begin(launch, max_output, talks=True, tty=tty, start_only=True)
            _in_thread(job.wait_for_exit)
            _in_thread(lambda: job.supervise(None, self._finished))
            job.wait_for_worker()
        if job.start_failure is not None:
            self.end(job, "")
            job.raise_if_broken()
        return job

    def _begin(
        self,
        launch: Launch,
        max_output: int,
        *,
        stdin: bytes | None = None,
        talks: bool = False,
        tty: bool = False,
        start_only: bool = False,
        log: bool = True,
    ) -> Job:
        if not isinstance(max_output, int) or max_output < 0:
            raise ValueError(f"max_output must be a number of bytes, not {max_output!r}")
        with self._lock:
            if self._closed:
                raise RuntimeError("this sandbox has ended, so it can't run commands")
            workers = self._confinement.workers_for(launch, others_running=bool(self._running))
            workers.have_one_idle()
            streams = Streams(has_input=talks or stdin is not None, tty=tty)
            job = Job(launch, streams, (self._marker, str(next(self._numbers))), max_output)
            if stdin is not None:
                job.send(stdin, then_close=True)
            self._running[job] = self._journal.started(launch, stdin) if log else None
            if start_only:
                workers.submit(job.start_only, job.note_start, job.on_worker)
            else:
                workers.submit(job.run_to_exit, job.note_exit, job.on_worker)
        return job

    def _finished(self, job: Job, result: CommandResult) -> None:
        self._left_behind |= job.left_behind
        job.streams.stdout.clear()
        job.streams.stderr.clear()
        if job.streams.held_open:
            self._leftovers.append(LeftoverOutput(job.streams, job.launch.command_line))
        else:
            job.streams.close()
        number = self._running[job]
        try:
            if number is not None:
                self._journal.finished(number, result)
        finally:
            del self._running[job]

    def end(self, job: Job, reason: str) -> None:
        """End a job that another thread supervises, and wait for its result."""
        self._journal.note(job.end(reason))
        with job.changed:
            job.changed.wait_for(lambda: job.result is not None, 3)

    def close(self) -> None:
        with self._lock:
            self._closed = True
        try:
            for job in list(self._running):
                self.end(job, "ended with the test")
            self._journal.note(first_few(tree.end_processes(f"{self._marker}=", self._left_behind)))
            for leftover in self._leftovers:
                self._journal.note(leftover.close())
        finally:
            self._confinement.close()


def _in_thread(function: Callable[[], None]) -> None:
    threading.Thread(target=function, name="skyreach-process", daemon=True).start()
