"""Threads that start programs. Landlock binds the thread that asks for it, and the test's stays free.

They are kept in a pool: with a new thread each time, ``true`` costs over 1.7 times a bare ``subprocess.run``.

    the test's thread                       a worker
    pauses the garbage collector
    posts a task                            takes it, and restricts itself if it isn't yet
    carries the program's streams, and      starts a spare worker, if the task asks for one
    collects garbage when that is due       does the task's ``work``
    is woken by the task's ``done``         calls ``done``
    waits for the task's ``busy`` lock      releases ``busy``, and waits for the next task
    resumes the collector
"""

import contextlib
import gc
import queue
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from ..system import processes

_NO_REAL_THREADS = (
    "threads are not real here, as after gevent's monkey.patch_all(), so isolation would restrict the test's "
    "own process for good: set isolation = None, or use "
    "patch_all(thread=False, queue=False, subprocess=False)"
)
_T = TypeVar("_T")
_worker_ids: set[int] = set()


class _Task(NamedTuple):
    """One piece of work for a worker."""

    work: Callable[[], None]
    done: Callable[[BaseException | None], None]  # Is given what ``work`` raised.
    needs_spare: bool
    busy: threading.Lock  # Unlike setting an Event, releasing it allocates nothing that starts a collection.


class _CollectorPause:
    """Turns automatic garbage collection off, so that the test's finalizers never run on a restricted thread.

    A collection runs on whichever thread happens to allocate, so a thread that waits calls
    ``collect_if_due`` in its place.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._was_enabled = False
        processes.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        """End the pause in a forked child, unless a worker forked it in order to exec."""
        if self._holders and self._was_enabled and threading.get_ident() not in _worker_ids:
            gc.enable()
        self._lock = threading.Lock()
        self._holders = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._was_enabled = gc.isenabled()
                gc.disable()
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders = max(self._holders - 1, 0)
            if self._was_enabled and not self._holders:
                gc.enable()
        self.collect_if_due()  # Short commands that keep overlapping would otherwise let garbage pile up.

    def collect_if_due(self) -> None:
        """During a pause, collect on this thread what the interpreter would have collected by now."""
        if self._holders and self._was_enabled and threading.get_ident() not in _worker_ids:
            due = [0 < limit < count for count, limit in zip(gc.get_count(), gc.get_threshold(), strict=True)]
            if due[0]:
                gc.collect(2 if due[2] else 1 if due[1] else 0)


collector_paused = _CollectorPause()


class Workers:
    """A pool with a thread for each command that runs at once.

    They last until ``close``, because a child that set a parent-death signal dies with its thread.

    Threads that restrict themselves separately can't look into each other's processes, and a worker that is
    waiting for a command can't start another. So if a second command could come meanwhile, a restricted
    worker first starts a spare, which inherits its restriction.
    """

    def __init__(self, restrict: Callable[[], object] | None, *, starter: "Workers | None" = None) -> None:
        """``starter`` starts each thread that isn't a spare. Without one, a restricted pool can't grow."""
        self._restrict = restrict
        self._starter = starter
        self._pause = collector_paused if restrict else contextlib.nullcontext()
        self._creator = threading.get_native_id()
        self._inbox: queue.SimpleQueue[_Task | None] = queue.SimpleQueue()
        self._threads: list[threading.Thread] = []
        self._booking = threading.RLock()
        self._free: list[None] = [None]  # Counts the threads that no task has booked. Workers only append.
        self._add_first_thread()

    def _book_thread(self) -> bool:
        """See to it that a thread will take the next task. Return whether that must start a spare."""
        with self._booking:
            if self._free:
                self._free.pop()
            elif self._starter or not self._restrict:
                self._add_first_thread()  # Under isolation, only a signal's handler gets here.
            has_other_threads = threading.active_count() > 1 + len(_worker_ids)
            needs_spare = self._starter is not None and not self._free and has_other_threads
            if needs_spare:
                self._free.append(None)
            return needs_spare

    @contextlib.contextmanager
    def doing(
        self, work: Callable[[], None], done: Callable[[BaseException | None], None], patience: float = -1
    ) -> Iterator[None]:
        """Have a worker call ``work`` and then ``done`` while the block runs.

        Leaving the block waits for both, ``patience`` seconds at most. On the main thread, hold signals.
        """
        task = _Task(work, done, self._book_thread(), threading.Lock())
        task.busy.acquire()
        with self._pause:
            try:
                self._inbox.put(task)
                yield
            finally:
                task.busy.acquire(timeout=patience)

    def result_of(self, work: Callable[[], _T], patience: float = -1) -> _T:
        """Have a worker call ``work``, and return or raise what that does."""
        results: list[_T] = []
        errors: list[BaseException | None] = [None]
        with self.doing(lambda: results.append(work()), errors.append, patience):
            pass
        if not results:
            raise errors[-1] or TimeoutError("the worker didn't answer")
        return results[0]

    def _add_first_thread(self) -> None:
        """Start a thread that has yet to restrict itself."""
        with self._pause:
            if self._starter is None:
                self._add_thread(self._restrict)
            else:
                self._starter.result_of(lambda: self._add_thread(self._restrict))

    def _add_thread(self, restrict: Callable[[], object] | None) -> None:
        ready = threading.Lock()
        ready.acquire()
        thread = threading.Thread(
            target=self._serve, args=[ready, restrict], name="skyreach-worker", daemon=True
        )
        thread.start()
        self._threads.append(thread)
        ready.acquire()  # The collector stays paused until the thread has nothing more to allocate.

    def _serve(self, ready: threading.Lock, restrict: Callable[[], object] | None) -> None:
        """Do tasks from the inbox until it gives None. This is all that a worker thread runs."""
        _worker_ids.add(threading.get_ident())
        ready.release()
        while task := self._inbox.get():
            error = None
            owes_spare = task.needs_spare
            try:
                if restrict is not None:
                    if threading.get_native_id() == self._creator:
                        raise RuntimeError(_NO_REAL_THREADS)
                    restrict()
                    restrict = None
                if owes_spare:
                    self._add_thread(None)
                    owes_spare = False
                task.work()
            except BaseException as raised:
                error = raised
            if not owes_spare:  # Otherwise this thread takes the place of the spare that was counted.
                self._free.append(None)
            task.done(error)
            busy = task.busy
            del task, error  # An idle thread must not keep the last command's output alive.
            busy.release()
        _worker_ids.discard(threading.get_ident())

    def close(self) -> None:
        with self._pause:
            for _ in self._threads:
                self._inbox.put(None)
            for thread in self._threads:
                thread.join(1)  # It is stuck only behind a process that even SIGKILL can't end.
