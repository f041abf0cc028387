"""Tells what the suite's code has done to ``os.environ`` from what the machine brought.

Mostly that is how it differs from the environment with which the run started. But a test that sets
``CI=true`` changes nothing on a CI service, and must mean the same there as on a laptop. ``os.environ`` calls
``os.putenv`` and ``os.unsetenv`` by those names, so they are wrapped for as long as a sandbox is open.
So are ``os.environ.pop`` and pytest's ``delenv``, which call neither for a variable that the machine lacks.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import threading
from collections.abc import Callable, Container, Mapping, MutableMapping
from typing import Any

from ..storage.paths import REPO_NAME
from ..system import conventions, slashed
from ..system.first_environ import changed_names, current_environ, machine_environ, remember_environ
from .pins import GUARD_NAMES, USER_FOLDER_NAMES, Changes, those_set

_listening: set[EnvironListener] = set()
_wrappers = contextlib.ExitStack()
_lock = threading.Lock()
# Each of pytest's deletions that is in force, with an object that tells it from an earlier one of that name.
DELETIONS: dict[str, object] = {}


class EnvironListener:
    """Hears of the changes to ``os.environ`` that leave no trace in it."""

    def __init__(self) -> None:
        self.deleted_root: str | None = None  # The value of REPO_ROOT, if the test has deleted that.
        self.set_again: set[str] = set()  # Names that were last given the value that they had already.
        self.popped: set[str] = set()  # Names that the test has deleted although they weren't set.

    def listen(self) -> None:
        with _lock:
            if not _listening:
                _wrap("putenv")
                _wrap("unsetenv")
                _wrap_pop()
                _wrappers.callback(remember_environ())
                _wrappers.callback(notice_delenv())
            _listening.add(self)

    def close(self) -> None:
        with _lock:
            _listening.discard(self)
            if not _listening:
                _wrappers.close()

    def note(self, name: str, value: str | None) -> None:
        """Record that the variable is about to get this value, or to be deleted."""
        if value is not None and value == os.environ.get(name):
            self.set_again.add(name)
        else:
            self.set_again.discard(name)
        if not os.environ:  # A patch that ends empties it and fills it again, and so takes deletions back.
            self.popped.clear()
            self.deleted_root = None
        if name == "REPO_ROOT":
            self.deleted_root = os.environ.get(name) if value is None else None


class EnvironWatch(EnvironListener):
    """Knows which variables the suite has set or deleted, for one sandbox."""

    def __init__(self, at_test_start: Mapping[str, str] | None = None, *, is_for_build: bool = False) -> None:
        """``at_test_start`` is ``os.environ`` from before the running test's own fixtures and ``setUp``."""
        super().__init__()
        self._at_opening = current_environ()
        start = self._at_opening if at_test_start is None else at_test_start
        changed = {name for name, _ in start.items() ^ self._at_opening.items()}
        # All tests get the same build, so it must not follow the one that happens to ask first.
        self._kept_from_build = {name: start.get(name) for name in changed if is_for_build}
        # The folders that the test has set by now, which its commands get in place of the private ones.
        self.moved_before_opening = {
            name: value
            for name in (() if is_for_build else changed & USER_FOLDER_NAMES)
            if (value := self._at_opening.get(name)) and value != machine_environ().get(name)
        }
        earlier = {**{name: start.get(name) for name in self.moved_before_opening}, **self._kept_from_build}
        # What the sandbox's own folders and its clock beat. Its HOME is the real home.
        self.baseline = those_set({**self._at_opening, **earlier})
        self._earlier_deletions = dict(DELETIONS)
        self._is_for_build = is_for_build

    def environ(self) -> dict[str, str]:
        """Return ``os.environ`` as this sandbox's commands meet it. A closed one follows no later test."""
        now = current_environ() if self in _listening else dict(self._at_opening)
        untouched = {
            name: value
            for name, value in self._kept_from_build.items()
            if now.get(name) == self._at_opening.get(name) and name not in self.set_again
        }
        return those_set({**now, **untouched}) if untouched else now

    def tests_folders(self) -> dict[str, str]:
        """Return the folders that the test has put into ``os.environ``, before the opening or since."""
        now = self.environ()
        named = (name for name in USER_FOLDER_NAMES if now.get(name))
        return {name: now[name] for name in named if self.is_choice(name, now[name], USER_FOLDER_NAMES)}

    def chosen(self, environ: Mapping[str, str], set_by_sandbox: Container[str]) -> Changes:
        """Return what the suite has set or deleted to arrive at ``environ``.

        For the names in ``set_by_sandbox``, only a change from the ``baseline`` counts.
        """
        differing = {name for name, _ in environ.items() ^ machine_environ().items()}
        names = {name for name in differing if self.is_choice(name, environ.get(name), set_by_sandbox)}
        set_again = self.set_again & environ.keys()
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
        by_monkeypatch = {
            name
            for name, deletion in DELETIONS.copy().items()
            if deletion is not self._earlier_deletions.get(name)
            or not (name in set_by_sandbox or self._is_for_build)
        }
        return {name for name in self.baseline if name not in set_by_sandbox} | by_monkeypatch | self.popped

    def is_choice(self, name: str, value: str | None, set_by_sandbox: Container[str]) -> bool:
        """Tell whether a variable with this value, or without any, is the suite's doing."""
        if value == machine_environ().get(name):
            return False
        # The kit itself sets this for each test case and each with_temp_repo, of which several may be open.
        if name == "REPO_ROOT" and value and REPO_NAME.fullmatch(os.path.basename(os.path.normpath(value))):
            return False
        sandbox_wins = name in set_by_sandbox or self._is_for_build
        return not sandbox_wins or value != self.baseline.get(name)


# The wrappers that tell the watches.


def _wrap_pop() -> None:
    """Make ``os.environ.pop`` tell the watches of a name that isn't set, until ``_wrappers`` is closed."""
    # The class gets the wrapper, since a deep copy of the object would take one of its own along.
    kind: Any = type(os.environ)
    if kind.pop is not MutableMapping.pop:  # The test has replaced os.environ, or this method.
        return

    def pop(self: MutableMapping[str, str], key: str, *default: Any, **keywords: Any) -> Any:
        if self is os.environ and key not in self:
            for watch in list(_listening):
                watch.popped.add(conventions.canonical(key))
        return MutableMapping.pop(self, key, *default, **keywords)

    kind.pop = pop
    _wrappers.callback(delattr, kind, "pop")


def _wrap(function_name: str) -> None:
    """Make that function of ``os`` tell the watches of each call, until ``_wrappers`` is closed."""
    original = getattr(os, function_name)

    def telling(given_name: str | bytes, *value: str | bytes) -> None:
        original(given_name, *value)
        name = conventions.canonical(os.fsdecode(given_name))
        changed_names.add(name)
        for watch in list(_listening):
            watch.note(name, os.fsdecode(*value) if value else None)

    _wrappers.callback(_replace(os, function_name, telling))


def notice_delenv() -> Callable[[], None]:
    """Keep ``DELETIONS`` up to date, if pytest is loaded. Return the function that stops that.

    ``delenv("TZ", raising=False)`` must unset the kit's pin, whether or not this machine has the variable.
    """
    patcher = getattr(sys.modules.get("pytest"), "MonkeyPatch", None)
    if patcher is None:
        return lambda: None
    original = patcher.delenv

    @functools.wraps(original)
    def delenv(self: Any, name: str, raising: bool = True) -> None:
        __tracebackhide__ = True
        original(self, name, raising)
        # So monkeypatch takes it back with the deletion.
        self.setitem(DELETIONS, conventions.canonical(name), object())

    return _replace(patcher, "delenv", delenv)


def _replace(owner: object, name: str, wrapper: object) -> Callable[[], None]:
    """Set an attribute. Return the function that puts the original back, unless the test has set its own."""
    original = getattr(owner, name)
    setattr(owner, name, wrapper)
    return lambda: setattr(owner, name, original) if getattr(owner, name) is wrapper else None
