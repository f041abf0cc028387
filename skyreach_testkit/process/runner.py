"""Runs one sandbox's commands, and ends whatever is left of them."""

import threading
from collections.abc import Callable
from typing import TypeAlias

from ..environment.launch import Launch
from ..isolation.confinement import Confinement
from ..isolation.workers import Workers
from ..storage import watcher
from ..system import processes, procfs
from ..system.signals import signals_held
from ..text.display import first_few
from .job import Child, Job, in_thread
from .result import CommandResult, CommandTimeout, Ending, last_line_of
from .streams import LeftoverOutput, Streams, Wiring

# Puts a command and its input on record, and returns the function that adds its result.
RecordStart: TypeAlias = Callable[[Launch, bytes | None], Callable[[CommandResult], None]]


class Runner:
    """The commands of one sandbox. ``marker`` names the variable by which their processes are known.

    Signals are held while a command is started or ended, so that no exception can lose track of a process.
    """

    def __init__(
        self,
        marker: str,
        confinement: Confinement,
        record_start: RecordStart,
        note: Callable[[list[str]], None],
    ) -> None:
        """``note`` takes the transcript lines that belong to no command's result."""
        self.commands_started = 0
        self._marker = marker
        self.confinement = confinement
        self._record_start = record_start
        self._note = note
        self._lock = threading.Lock()
        self._running: dict[Job, Callable[[CommandResult], None] | None] = {}  # With what records its end.
        self._opened = procfs.Moment()
        self._left_running = processes.SandboxTree(marker, confinement.confined, self._opened)
        self._leftovers: list[LeftoverOutput] = []
        self._watched: list[tuple[object, ...]] = []
        self._closed = False

    def run(
        self, launch: Launch, wiring: Wiring, timeout: float | None, *, log: bool = True
    ) -> CommandResult:
        with signals_held() as held, processes.ignored_signals_caught():
            job, workers = self._admit(launch, wiring, log=log)
            job.run(workers, timeout, held)
        job.raise_if_broken()
        assert job.result is not None
        if job.ending is Ending.TIMED_OUT and timeout is not None:
            raise CommandTimeout(job.result, timeout)
        return job.result

    def run_in_background(self, launch: Launch, wiring: Wiring) -> Job:
        with signals_held():
            job, workers = self._admit(launch, wiring)
            in_thread(job.run, workers, None)
        return job

    def spawn(self, launch: Launch, wiring: Wiring) -> Job:
        with signals_held(), processes.ignored_signals_caught():
            job, workers = self._admit(launch, wiring)
            job.spawn(workers)
        if job.child.start_failure is not None:
            self.end(job, Ending.NOT_STARTED)
            job.raise_if_broken()
        return job

    def running(self) -> list[Job]:
        return list(self._running)

    def later_output(self) -> list[str]:
        """Return transcript lines with the last of what the commands' daemons have printed."""
        return [line for leftover in self._leftovers.copy() for line in leftover.lines()]

    def _admit(self, launch: Launch, wiring: Wiring, *, log: bool = True) -> tuple[Job, Workers]:
        """Register a new job, and return it with the threads that must start it."""
        processes.keep_exit_codes()
        with self._lock:
            if self._closed:
                raise RuntimeError("this sandbox has ended, so it can't run commands")
            # Starting a thread can fail, so it comes before there is a job to lose track of.
            workers = self.confinement.workers_for(launch, self._has_processes)
            self.commands_started += 1
            marker = f"{self._marker}={self.commands_started}"
            job = Job(Child(launch, Streams(wiring), marker, self._opened), self._finished)
            self._running[job] = self._record_start(launch, wiring.input) if log else None
            if wiring.listener is not None:
                wiring.listener.started()  # After the journal, which learns the command's secrets.
        return job, workers

    def _has_processes(self) -> bool:
        """Tell whether any command, or anything that one left behind, still runs."""
        return bool(self._running) or self._left_running.has_processes()

    def _finished(self, job: Job, result: CommandResult) -> None:
        """Take over what a finished job left running, and put its result in the journal."""
        self._left_running.take_over(job.child.tree)
        for key in job.child.tree.left_behind:  # It may have cleared its environment.
            self._watched.append((job.child.marker, *key))
            watcher.watch(watcher.PROGRAM, self._watched[-1])
        if job.streams.held_open:
            self._leftovers.append(LeftoverOutput(job.streams, job.launch.command_line))
        else:
            job.streams.close()
        try:
            if (record_end := self._running[job]) is not None:
                record_end(result)
            if (listener := job.streams.wiring.listener) is not None:
                listener.ended(last_line_of(result))
        finally:
            del self._running[job]

    def end(self, job: Job, reason: Ending) -> None:
        """End a job that another thread supervises, and wait for its result."""
        with signals_held():
            self._note(job.end(reason))
            job.wait(3)

    def close(self) -> None:
        """End every process of the sandbox. The caller holds signals."""
        with self._lock:
            self._closed = True
        try:
            for job in self.running():
                self.end(job, Ending.WITH_THE_TEST)
            self._note(first_few(self._left_running.end()))
            for leftover in self._leftovers:
                self._note(leftover.close())
        finally:
            for details in self._watched:
                watcher.forget(watcher.PROGRAM, details)
            self.confinement.close()
