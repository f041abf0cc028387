"""The life of one command, in the order in which it happens: start, carry the streams, end, publish."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from ..environment.launch import Launch
from ..environment.lookup import explain_start_failure
from ..isolation.workers import Workers, collector_paused
from ..storage import watcher
from ..system import clocks, processes, procfs, slashed
from ..system.signals import HeldSignals, signals_held
from ..text.display import first_few
from .result import CommandDetails, CommandResult, Ending, OutputLimitExceeded, printed_on
from .streams import Streams

_START_PATIENCE = 10.0
_EXIT_PATIENCE = 2.0
_DRAWING_PATIENCE = 0.5
_LONGEST_WAIT = 0.02  # For so long a signal stays held, and garbage piles up.
# For the output of what a program leaves running.
_LONGEST_READING_ON = 0.5
_MOST_READ_ON = 16 << 20
_READING_STEP = 0.005
_SILENCE_IF_UNSEEN = 0.1  # It stands for rest, on a system that doesn't show who is at work.
_numbers = itertools.count()


class Child:
    """One process. A worker starts it, by ``run_to_exit`` or ``start``, and any thread may ask about it."""

    def __init__(self, launch: Launch, streams: Streams, marker: str, since: procfs.Moment) -> None:
        """``marker`` is a ``NAME=value`` for its environment. ``since`` is any moment before its start."""
        self.launch = launch
        self.marker = marker
        self.tree = processes.CommandTree(marker, since)
        self.start_failure: BaseException | None = None
        self.is_over = False  # It has been waited for, or could not start.
        self.popen: subprocess.Popen[bytes] | None = None
        self.streams = streams
        # Until ``watch`` has its id, these are all that the watcher could know it by after an ``env -i``.
        ends = streams.program_ends
        self.outputs = (marker, procfs.now(), *procfs.pipes_of(os.getpid(), {ends["stdout"], ends["stderr"]}))
        watcher.watch(watcher.OUTPUT, self.outputs)

    @property
    def pid(self) -> int | None:
        return getattr(self.popen, "pid", None)

    @property
    def exit_code(self) -> int | None:
        if self.popen is None or self.start_failure is not None:
            return None
        return self.popen.returncode

    def has_exited(self) -> bool:
        """Tell whether it has exited, even if the thread that waits for it hasn't heard yet."""
        popen = self.popen if self.pid else None
        return self.is_over or (popen is not None and self.tree.has_exited(popen))

    def is_starting(self) -> bool:
        """Tell whether it can't yet be found in its tree. Its id comes a moment earlier."""
        return not self.is_over and (not self.pid or self.tree.is_starting(self.pid))

    def run_to_exit(self) -> None:
        stdin: Any = self  # See ``fileno``.
        subprocess.run(self.launch.popen_args, stdin=stdin, **self._options())
        if self.popen is None:
            raise RuntimeError(
                "subprocess.run is mocked, so the command didn't start: end that patch before running one, "
                "or use a stub"
            )

    def fileno(self) -> int:
        """Stand in for stdin, in order to get hold of the Popen that ``subprocess.run`` makes.

        A timeout needs that to end the right processes. Popen asks its stdin for a descriptor, and so becomes
        known, with or without /proc.
        """
        self.popen = popen = sys._getframe(1).f_locals["self"]
        self.tree.admit_during_run(popen)
        return self.streams.program_ends["stdin"]

    def start(self) -> None:
        stdin = self.streams.program_ends["stdin"]
        self.popen = subprocess.Popen(self.launch.popen_args, stdin=stdin, **self._options())
        self.tree.admit(self.popen)

    def wait_for_exit(self) -> None:
        if self.popen is not None:
            self.popen.wait()
            self.note_exit(None)

    def watch(self) -> tuple[object, ...]:
        """Have it ended if the test's process dies. Return what the watcher was told, if anything yet.

        The marker isn't enough: ``env -i`` clears it, and servers such as Redis write their title over it.
        """
        with contextlib.suppress(OSError):  # At the limit of open files, the marker will have to do.
            status = procfs.status(self.pid) if self.pid and procfs.is_available() else None
            if status is not None and status.parent == os.getpid():
                watcher.watch(watcher.PROGRAM, (self.marker, *status.key))
                return (self.marker, *status.key)
        return ()

    def note_exit(self, start_failure: BaseException | None) -> None:
        if start_failure is not None:
            self.start_failure = explain_start_failure(start_failure, self.launch.argv[0])
        self.is_over = True
        self.streams.wake()

    def _options(self) -> dict[str, Any]:
        """Return the keywords that ``subprocess.run`` and ``Popen`` both get."""
        name, _, value = self.marker.partition("=")
        ends = self.streams.program_ends
        return {
            "stdout": ends["stdout"],
            "stderr": ends["stderr"],
            "env": {**self.launch.env, name: value},
            "cwd": slashed.native(self.launch.cwd),
            **self.tree.popen_options(ends.get("terminal")),
        }


class Job:
    """One program. One thread supervises it, in ``run`` or ``spawn``, and any thread may ``end`` it."""

    def __init__(self, child: Child, finished: Callable[[Job, CommandResult], None]) -> None:
        """``finished`` hears the result first."""
        self.child = child
        self.launch = child.launch
        self.streams = child.streams
        self.number = next(_numbers)  # Each of its results has this, so that a report shows it only once.
        # Take this, not the condition, whose Python code a signal's handler could leave with the lock held.
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)  # More output, or the result.
        self.result: CommandResult | None = None
        self.ending: Ending | None = None  # Why the kit ended it, if it did.
        self._finished = finished
        self._silence_before_ending: float | None = None
        self._ending_lock = threading.Lock()  # Holds the result back until the notes of an ending are in.
        self._notes: list[str] = []
        self._began = clocks.monotonic()
        self._exited = math.inf

    def run(self, workers: Workers, timeout: float | None, held: HeldSignals | None = None) -> None:
        """Run the program to its end, with a worker in ``subprocess.run``. Deliver ``held`` meanwhile."""
        try:
            with workers.doing(self.child.run_to_exit, self.child.note_exit, _EXIT_PATIENCE):
                self._carry_streams(timeout, held)
        finally:
            self._publish()

    def spawn(self, workers: Workers) -> None:
        """Have a worker start the program, and leave it to two threads: one waits, and one supervises."""
        # The worker doesn't wait for the exit, so the collector needn't be paused while the test talks.
        try:
            workers.result_of(self.child.start)
        except Exception as failure:
            self.child.note_exit(failure)
        in_thread(self.child.wait_for_exit)
        in_thread(self._supervise)

    def _supervise(self) -> None:
        try:
            self._carry_streams(None)
        finally:
            self._publish()

    def _carry_streams(self, timeout: float | None, held: HeldSignals | None = None) -> None:
        """Move input and output until the program exits. End it on a timeout, a flood or an exception."""
        deadline = self._began + (math.inf if timeout is None else timeout)
        watched: tuple[object, ...] = ()
        try:
            while not self.child.is_over:
                watched = watched or self.child.watch()
                remaining = deadline - clocks.monotonic()
                is_flooded = self.streams.output.is_flooded
                if is_flooded or remaining <= 0:
                    self.end(Ending.FLOODED if is_flooded else Ending.TIMED_OUT)
                    break
                self.streams.transfer(min(remaining, _LONGEST_WAIT))
                with self.lock:
                    self.changed.notify_all()
                collector_paused.collect_if_due()
                if held is not None:
                    held.deliver()
        except BaseException:
            # In a process group of its own, the program didn't get the terminal's Ctrl-C.
            self.end(Ending.INTERRUPTED)
            raise
        finally:
            patience = clocks.monotonic() + _EXIT_PATIENCE
            while not self.child.is_over and clocks.monotonic() < patience:
                self.streams.transfer(0.1)
            watcher.forget(watcher.PROGRAM, watched)
            watcher.forget(watcher.OUTPUT, self.child.outputs)

    def end(self, reason: Ending) -> list[str]:
        """End the program and its descendants. Return the lines that are too late for its result."""
        child = self.child
        output = self.streams.output
        with self._ending_lock:
            # The worker is about to start it, unless Ctrl-C came before it was asked to.
            while child.is_starting() and clocks.monotonic() < self._began + _START_PATIENCE:
                time.sleep(0.001)
            running = None
            if not child.is_over:
                if self.ending is None and not child.has_exited():
                    self._silence_before_ending = self._silence()
                    self.ending = reason
                if output.terminal:
                    output.terminal.remember_screen()
                running = child.popen if child.pid else None
            notes = child.tree.end(running)
            if reason == Ending.TIMED_OUT:
                # What is still in the terminal can take seconds to draw on a huge screen.
                output.stop_drawing(after=_DRAWING_PATIENCE)
            if self.result is not None:
                return first_few(notes)
            self._notes += notes
            return []

    def wait(self, timeout: float | None, or_until: Callable[[], bool] = lambda: False) -> bool:
        """Wait for the result, or until a function of the output is true. Return False on a timeout."""
        deadline = clocks.monotonic() + (math.inf if timeout is None else timeout)
        with signals_held() as held:
            while True:
                with self.lock:
                    if self.result is not None or or_until():
                        return True
                    remaining = deadline - clocks.monotonic()
                    if remaining <= 0:
                        return False
                    self.changed.wait(min(remaining, _LONGEST_WAIT))
                held.deliver()

    def result_if_exited(self) -> CommandResult | None:
        """Return the result, or None while the program runs. Just after the exit, wait for it."""
        if self.result is None and self.child.has_exited():
            self.wait(_EXIT_PATIENCE)
        return self.result

    def _publish(self) -> None:
        """Note what the program left running, take its last output, and make the result known."""
        if self.child.pid and self.child.start_failure is None:
            self.child.tree.note_exit(self.child.pid)
        self._exited = clocks.monotonic()
        self.streams.after_exit()
        if self.streams.held_open and self.ending is None:
            with contextlib.suppress(OSError):  # At the limit of open files, nobody can be looked at.
                self._read_on()
        self.streams.output.stop_drawing()  # The screen stays as it is, whatever the program's daemons print.
        if self.streams.output.is_flooded and self.ending is None:
            self.ending = Ending.FLOODED
            self.end(Ending.FLOODED)
        with self._ending_lock, self.lock:
            self.result = self.result_so_far()
            self.streams.output.keep_only_last(0)
            try:
                self._finished(self, self.result)
            finally:
                self.changed.notify_all()

    def _read_on(self) -> None:
        """Take the output of what the program left running, until that closes the pipes or comes to rest.

        A filter such as ``tee`` may still hold the program's last words, and a worker may be about to crash.
        """
        output = self.streams.output
        most = min(output.size + _MOST_READ_ON, self.streams.wiring.max_output)
        silence = 0 if procfs.is_available() else _SILENCE_IF_UNSEEN
        looks_at_rest = 0  # Work can pass from one process to another during a look, so one isn't enough.
        while looks_at_rest < 2 and self.streams.held_open and output.size <= most:
            looked_at = clocks.monotonic()
            if looked_at > self._exited + _LONGEST_READING_ON:
                break
            is_at_work = self.child.tree.is_at_work()
            self.streams.transfer(_READING_STEP)
            is_silent = max(output.last_printed_at or 0, self._exited) + silence <= looked_at
            looks_at_rest = looks_at_rest + 1 if is_silent and not is_at_work else 0

    def _silence(self) -> float | None:
        """Return the seconds since the last output, or None if there has been none."""
        printed_at = self.streams.output.last_printed_at
        return None if printed_at is None else clocks.monotonic() - printed_at

    def printed(self, name: str) -> bytes | bytearray:
        """Return one stream so far. Hold ``lock``, or the output could move into the result meanwhile."""
        return printed_on(self.result, name) if self.result else self.streams.output.kept[name]

    def latest_result(self) -> CommandResult:
        """Return the result, or one with the output so far if there is none yet."""
        with self.lock:
            return self.result or self.result_so_far()

    def result_so_far(self, *, since_mark: bool = False) -> CommandResult:
        """Return a result with the output so far. Hold ``lock``, and use ``result`` once that is set."""
        wiring = self.streams.wiring
        keyboard = self.streams.keyboard
        output = self.streams.output
        printed = output.since_mark() if since_mark else output.within_limit()
        is_typed = wiring.tty and wiring.input is None
        stdin = b"".join(self.streams.sent) if wiring.input is None else wiring.input
        details = CommandDetails(
            self.launch.words,
            self.launch.subfolder,
            stdin,
            wiring.on_terminal,
            Ending.NOT_STARTED if self.child.start_failure else self.ending,
            (*first_few(keyboard.actions if keyboard else []), *first_few(self._notes)),
            keyboard.emulator.view() if keyboard else None,
            stderr_is_merged=wiring.stderr_is_merged,
            is_typed=is_typed,
            terminal=keyboard.emulator.state(keyboard.mode()) if keyboard else None,
            number=self.number,
            only_on_terminal=printed["terminal"],
            silence=self._silence_before_ending if self.ending else self._silence(),
        )
        duration = min(clocks.monotonic(), self._exited) - self._began
        return CommandResult(
            self.launch.argv, self.child.exit_code, printed["stdout"], printed["stderr"], duration, details
        )

    def raise_if_broken(self) -> None:
        if self.child.start_failure is not None:
            raise self.child.start_failure
        if self.ending == Ending.FLOODED and self.result is not None:
            raise OutputLimitExceeded(self.result, self.streams.wiring.max_output)


def in_thread(function: Callable[..., None], *args: object) -> None:
    threading.Thread(target=function, args=args, name="skyreach-process", daemon=True).start()
