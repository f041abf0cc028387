"""Tells what a test has set in ``os.environ`` from what the suite inherited.

Mostly that is what has changed since the sandbox opened. But a test that sets ``CI=true`` changes nothing on
a CI service, and must mean the same there as on a laptop. ``os.environ`` calls ``os.putenv`` and
``os.unsetenv`` by those names, so they are wrapped for as long as a sandbox is open.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Mapping

from ..storage.naming import REPO_NAME

_AT_IMPORT = dict(os.environ)
_listening: set[EnvironWatch] = set()
_wrappers = contextlib.ExitStack()
_lock = threading.Lock()


class EnvironWatch:
    """Tracks the changes to ``os.environ`` since one sandbox opened."""

    def __init__(self) -> None:
        self.at_opening = dict(os.environ)
        self._set_again: set[str] = set()  # Names that were last given the value that they had already.

    def listen(self) -> None:
        with _lock:
            if not _listening:
                _wrap("putenv")
                _wrap("unsetenv")
            _listening.add(self)

    def close(self) -> None:
        with _lock:
            _listening.discard(self)
            if not _listening:
                _wrappers.close()

    def note(self, name: str, value: str | None) -> None:
        """Record that the variable is about to get this value, or to be deleted."""
        if value is not None and value == os.environ.get(name):
            self._set_again.add(name)
        else:
            self._set_again.discard(name)

    def chosen(self, environ: Mapping[str, str]) -> set[str]:
        """The names in ``environ`` whose values the test has set."""
        names = {name for name, value in environ.items() if value != self.at_opening.get(name)}
        set_again = {name for name in environ if name in self._set_again}
        paths = {name for name in set_again if _is_path(environ[name])}
        # If PATH, HOME and the like got their own values, the test was putting back a copy of everything.
        if len(paths) < 2:
            names |= set_again - paths
        return {name for name in names if not _is_never_chosen(name, environ[name])}


def _is_never_chosen(name: str, value: str) -> bool:
    # The kit itself sets this for each test case and each with_temp_repo, of which several may be open.
    if name == "REPO_ROOT" and REPO_NAME.fullmatch(os.path.basename(os.path.normpath(value))):
        return True
    # The developer's own HOME and GIT_DIR come back when a patch from before the opening ends.
    return _is_path(value) and value == _AT_IMPORT.get(name)


def _is_path(value: str) -> bool:
    return value.startswith("/")


def _wrap(function_name: str) -> None:
    """Make that function of ``os`` tell the watches of each call, until ``_wrappers`` is closed."""
    original = getattr(os, function_name)

    def telling(name: str | bytes, *value: str | bytes) -> None:
        original(name, *value)
        for watch in list(_listening):
            watch.note(os.fsdecode(name), os.fsdecode(*value) if value else None)

    def unwrap() -> None:
        if getattr(os, function_name) is telling:  # Otherwise the test has put its own there.
            setattr(os, function_name, original)

    setattr(os, function_name, telling)
    _wrappers.callback(unwrap)
