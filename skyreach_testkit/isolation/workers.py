"""Threads that start programs. Landlock binds the thread that asks for it, and the test's stays free."""

from __future__ import annotations

import gc
import queue
import threading
from collections.abc import Callable
from typing import TypeAlias

# The work, what to call afterwards with the error that it raised, if any, and a lock to release last.
_Task: TypeAlias = tuple[Callable[[], None], Callable[[BaseException | None], None], "threading.Lock"]


class _CollectorPause:
    """Keeps the garbage collector from running the test's finalizers on a restricted thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._was_enabled = False

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._was_enabled = gc.isenabled()
                gc.disable()
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            overlapping = self._holders > 0
            if self._was_enabled and not overlapping:
                gc.enable()
        if self._was_enabled and overlapping and gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)  # Commands that keep overlapping would otherwise let garbage pile up.


collector_paused = _CollectorPause()


class Workers:
    """As many threads as there are commands at once, each restricted in the same way.

    They last until ``close``, because a child that set a parent-death signal dies with its thread.
    """

    def __init__(self, restrict: Callable[[], None]) -> None:
        self._restrict = restrict
        self._all: list[tuple[threading.Thread, queue.SimpleQueue[_Task | None]]] = []
        self._idle: list[queue.SimpleQueue[_Task | None]] = []

    def have_one_idle(self) -> None:
        """Starting a thread waits and can fail, so it comes before there is a job to lose track of."""
        if not self._idle:
            inbox: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
            thread = threading.Thread(target=self._serve, args=[inbox], name="skyreach-worker", daemon=True)
            thread.start()
            self._all.append((thread, inbox))
            self._idle.append(inbox)

    def submit(
        self, work: Callable[[], None], done: Callable[[BaseException | None], None], busy: threading.Lock
    ) -> None:
        """Follows ``have_one_idle``. The collector must stay paused for as long as ``busy`` is held."""
        busy.acquire()
        self._idle.pop().put((work, done, busy))

    def _serve(self, inbox: queue.SimpleQueue[_Task | None]) -> None:
        restricted = False
        while task := inbox.get():
            error = None
            try:
                if not restricted:
                    self._restrict()
                    restricted = True
                task[0]()
            except BaseException as raised:
                error = raised
            self._idle.append(inbox)
            task[1](error)
            busy = task[2]
            del task, error  # An idle thread must not keep the last command's output alive.
            busy.release()  # Unlike setting an Event, this allocates nothing that could start a collection.

    def close(self) -> None:
        with collector_paused:
            for thread, inbox in self._all:
                inbox.put(None)
                thread.join(1)  # It is stuck only behind a process that even SIGKILL can't end.
