"""Tells what the suite's code has done to ``os.environ`` from what the machine brought.

Mostly that is how it differs from the environment with which the run started. But a test that sets
``CI=true`` changes nothing on a CI service, and must mean the same there as on a laptop. ``os.environ`` calls
``os.putenv`` and ``os.unsetenv`` by those names, so they are wrapped for as long as a sandbox is open.
So are ``os.environ.pop`` and pytest's ``delenv``, which call neither for a variable that the machine lacks.
"""

from __future__ import annotations

import contextlib
import functools
import operator
import os
import sys
import threading
from collections.abc import Callable, Container, Mapping, MutableMapping
from typing import Any

from ..storage.paths import REPO_NAME
from ..system import conventions, slashed
from ..system.first_environ import machine_environ
from .pins import GUARD_NAMES, USER_FOLDER_NAMES, Changes, those_set

_listening: set[EnvironWatch] = set()
_readings: list[_Reading] = []  # At most one.
_wrappers = contextlib.ExitStack()
_lock = threading.Lock()
_test_watches: dict[int, EnvironWatch] = {}  # By thread.


class EnvironWatch:
    """Knows which variables the suite has set or deleted, for one sandbox."""

    def __init__(self, at_test_start: Mapping[str, str] | None = None, *, is_for_build: bool = False) -> None:
        """``at_test_start`` is ``os.environ`` from before the running test's own fixtures and ``setUp``."""
        self.machine = machine_environ()
        self._at_opening = current_environ()
        start = self._at_opening if at_test_start is None else at_test_start
        changed = {name for name, _ in start.items() ^ self._at_opening.items()}
        # All tests get the same build, so it must not follow the one that happens to ask first.
        self._kept_from_build = {name: start.get(name) for name in changed if is_for_build}
        # The folders that the test has set by now, which its commands get in place of the private ones.
        self.tests_folders = {
            name: value
            for name in changed & USER_FOLDER_NAMES
            if (value := self._at_opening.get(name)) and value != self.machine.get(name) and not is_for_build
        }
        earlier = {**{name: start.get(name) for name in self.tests_folders}, **self._kept_from_build}
        # What the sandbox's own folders and its clock beat. Its HOME is the real home.
        self.baseline = those_set({**self._at_opening, **earlier})
        self.deleted_root: str | None = None  # The value of REPO_ROOT, if the test has deleted that.
        self._set_again: set[str] = set()  # Names that were last given the value that they had already.
        self._popped: set[str] = set()  # Names that the test has deleted although they weren't set.
        self._earlier_deletions = dict(DELETIONS)
        self._is_for_build = is_for_build
        if not is_for_build and (since_start := _test_watches.get(threading.get_ident())):
            self._set_again = since_start.repeats()

    def listen(self) -> None:
        with _lock:
            if not _listening:
                _wrap("putenv")
                _wrap("unsetenv")
                _wrap_pop()
                if not isinstance(os.environ, dict):  # A dict in its place calls no wrapper.
                    _readings.append(_Reading())
                    _wrappers.callback(_readings.clear)
                _wrappers.callback(notice_delenv())
            _listening.add(self)

    def close(self) -> None:
        with _lock:
            _listening.discard(self)
            if not _listening:
                _wrappers.close()

    def environ(self) -> dict[str, str]:
        """Return ``os.environ`` as this sandbox's commands meet it. A closed one follows no later test."""
        now = current_environ() if self in _listening else dict(self._at_opening)
        untouched = {
            name: value
            for name, value in self._kept_from_build.items()
            if now.get(name) == self._at_opening.get(name) and name not in self._set_again
        }
        return those_set({**now, **untouched}) if untouched else now

    def repeats(self) -> set[str]:
        """Return the names that were last given the value that they had already."""
        return set(self._set_again)

    def restore_repeats(self, names: set[str]) -> None:
        """Go back to earlier ``repeats``. A test's undoing of such an assignment looks like another one."""
        self._set_again = set(names)

    def note(self, name: str, value: str | None) -> None:
        """Record that the variable is about to get this value, or to be deleted."""
        if value is not None and value == os.environ.get(name):
            self._set_again.add(name)
        else:
            self._set_again.discard(name)
        if not os.environ:  # A patch is ending, and takes back the deletions that were made under it.
            self._popped.clear()
        if name == "REPO_ROOT":
            self.deleted_root = os.environ.get(name) if value is None else None
        elif not os.environ:  # A patch that ends empties it and fills it again, which deletes nothing.
            self.deleted_root = None

    def note_pop(self, name: str) -> None:
        """Record that the test is deleting a variable that isn't set."""
        self._popped.add(name)

    def chosen(self, environ: Mapping[str, str], set_by_sandbox: Container[str]) -> Changes:
        """Return what the suite has set or deleted to arrive at ``environ``.

        For the names in ``set_by_sandbox``, only a change from the ``baseline`` counts.
        """
        differing = {name for name, _ in environ.items() ^ self.machine.items()}
        names = {name for name in differing if self.is_choice(name, environ.get(name), set_by_sandbox)}
        set_again = self._set_again & environ.keys()
        paths = {name for name in set_again if slashed.isabs(environ[name])}
        was_bulk_restore = len(paths) > 1  # PATH, HOME and the like all got the values that they had.
        if not was_bulk_restore:
            names |= {
                name for name in set_again if name not in paths or self.is_choice(name, environ[name], ())
            }
        names |= self._deleted(set_by_sandbox) - environ.keys() - GUARD_NAMES
        return {name: environ.get(name) for name in sorted(names)}

    def _deleted(self, set_by_sandbox: Container[str]) -> set[str]:
        """Return the names that count as deleted if they are missing now, even if the machine lacks them."""
        names = {name for name in self.baseline if name not in set_by_sandbox}
        for name, deletion in list(DELETIONS.items()):
            sandbox_wins = name in set_by_sandbox or self._is_for_build
            if not sandbox_wins or deletion is not self._earlier_deletions.get(name):
                names.add(name)
        return names | self._popped

    def is_choice(self, name: str, value: str | None, set_by_sandbox: Container[str]) -> bool:
        """Tell whether a variable with this value, or without any, is the suite's doing."""
        if value == self.machine.get(name):
            return False
        # The kit itself sets this for each test case and each with_temp_repo, of which several may be open.
        if name == "REPO_ROOT" and value and REPO_NAME.fullmatch(os.path.basename(os.path.normpath(value))):
            return False
        sandbox_wins = name in set_by_sandbox or self._is_for_build
        return not sandbox_wins or value != self.baseline.get(name)


def watch_from_start_of_test() -> Callable[[], None]:
    """Listen on behalf of the sandbox that this thread's test will open. Return the function that stops that.

    Its fixtures and its ``setUp`` may set a variable to the machine's own value before the sandbox opens.
    """
    watch = _test_watches[threading.get_ident()] = EnvironWatch()
    watch.listen()

    def stop() -> None:
        _test_watches.pop(threading.get_ident(), None)
        watch.close()

    return stop


# Reading os.environ, which decodes each name and value anew. A test would do that five times or more.


class _Reading:
    """A copy of ``os.environ`` from when the wrappers were put in place. It is stale once they are gone."""

    def __init__(self) -> None:
        self.sources = (os.environ, os.putenv, os.unsetenv)
        self.touched: set[str] = set()  # The names that the wrappers have seen since.
        self.variables = dict(os.environ)


def current_environ() -> dict[str, str]:
    """Return ``dict(os.environ)``. While the wrappers are in place, only what has changed is read again."""
    for reading in _readings[:]:
        if all(map(operator.is_, reading.sources, (os.environ, os.putenv, os.unsetenv))):
            touched = {name: os.environ.get(name) for name in reading.touched.copy()}
            variables = those_set({**reading.variables, **touched})
            if len(variables) == len(os.environ):
                return variables
    return dict(os.environ)


# The wrappers that tell the watches.


def _wrap_pop() -> None:
    """Make ``os.environ.pop`` tell the watches of a name that isn't set, until ``_wrappers`` is closed."""
    # The class gets the wrapper, since a deep copy of the object would take one of its own along.
    kind: Any = type(os.environ)
    if kind.pop is not MutableMapping.pop:  # The test has replaced os.environ, or this method.
        return
    original = kind.pop

    def pop(self: MutableMapping[str, str], key: str, *default: Any, **keywords: Any) -> Any:
        if self is os.environ and key not in self:
            for watch in list(_listening):
                watch.note_pop(conventions.canonical(key))
        return original(self, key, *default, **keywords)

    kind.pop = pop
    _wrappers.callback(delattr, kind, "pop")


def _wrap(function_name: str) -> None:
    """Make that function of ``os`` tell the watches of each call, until ``_wrappers`` is closed."""
    original = getattr(os, function_name)

    def telling(name: str | bytes, *value: str | bytes) -> None:
        original(name, *value)
        for reading in _readings[:]:
            reading.touched.add(conventions.canonical(os.fsdecode(name)))
        for watch in list(_listening):
            watch.note(conventions.canonical(os.fsdecode(name)), os.fsdecode(*value) if value else None)

    def unwrap() -> None:
        if getattr(os, function_name) is telling:  # Otherwise the test has put its own there.
            setattr(os, function_name, original)

    setattr(os, function_name, telling)
    _wrappers.callback(unwrap)


# pytest's monkeypatch.delenv, which leaves no trace if the variable wasn't set.
#
# delenv("NO_COLOR", raising=False) must unset the kit's pin, whether or not this machine has the variable.

# Each deletion in force, with an object that tells it from an earlier deletion of the same name.
DELETIONS: dict[str, object] = {}


def notice_delenv() -> Callable[[], None]:
    """Keep ``DELETIONS`` up to date, if pytest is loaded. Return the function that stops that."""
    patcher = getattr(sys.modules.get("pytest"), "MonkeyPatch", None)
    if patcher is None:
        return lambda: None
    original = patcher.delenv

    @functools.wraps(original)
    def delenv(self: Any, name: str, raising: bool = True) -> None:
        __tracebackhide__ = True
        original(self, name, raising)
        self.setitem(
            DELETIONS, conventions.canonical(name), object()
        )  # So monkeypatch takes it back with the deletion.

    def stop() -> None:
        if patcher.delenv is delenv:  # Otherwise the test has put its own there.
            patcher.delenv = original

    patcher.delenv = delenv
    return stop
