"""The environment variables that configure the kit, and the one that it sets. Blank means unset."""

from __future__ import annotations

import os
import threading
from pathlib import Path

from ..repo_root import _threads_of_sandboxes
from ..system import slashed

KEEP_VARIABLE = "KEEP_TEST_REPOS"

_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")
_root_changes: list[RepoRootChange] = []
_root_lock = threading.RLock()


def base_folder(project_root: Path, default: str | None = None) -> Path:
    """Return the folder in which sandboxes are made. ``TEST_REPO_BASE`` wins over the test's ``default``."""
    folder = os.environ.get("TEST_REPO_BASE", "")
    if not folder.strip():
        folder = default or ""
    if not folder.strip():
        folder = ".test-repos"
    # CI files and .env files pass "~" on unexpanded.
    return project_root / os.path.expanduser(folder)


def keep_passing(variable: str) -> bool:
    return _choice(variable, _YES + _NO) in _YES


def wants_echo() -> bool:
    return _choice("SKYREACH_ECHO", _YES + _NO) in _YES


def isolation_mode() -> str:
    return _choice("SKYREACH_ISOLATION", ("auto", "required", "off")) or "auto"


def snapshot_mode() -> str:
    # CI isn't the kit's variable, and some services put their own name in it.
    on_ci = os.environ.get("CI", "").strip().lower() not in ("", *_NO)
    default = "no" if on_ci else "new"
    return _choice("SKYREACH_SNAPSHOTS", ("all", "new", "always", "no")) or default


def _choice(variable: str, valid: tuple[str, ...]) -> str:
    given = os.environ.get(variable, "")
    value = given.strip().lower()
    if value and value not in valid:
        raise ValueError(f"{variable}={given!r} is not valid: unset it, or use one of {', '.join(valid)}")
    return value


class RepoRootChange:
    """Sets ``REPO_ROOT`` to a sandbox's repo until ``undo``. Without a repo, it only remembers the value."""

    def __init__(self, repo: str | None = None) -> None:
        repo = self._repo = None if repo is None else slashed.native(repo)
        with _root_lock:
            self._previous = os.environ.get("REPO_ROOT")
            _root_changes.append(self)
            if repo is not None:
                _threads_of_sandboxes[repo] = threading.get_ident()
                os.environ["REPO_ROOT"] = repo

    def undo(self) -> None:
        """Put the earlier value back. A second call does that only if the repo has come back since."""
        with _root_lock:
            if self not in _root_changes:
                if self._repo is not None and os.environ.get("REPO_ROOT") == self._repo:
                    self._restore()
                return
            position = _root_changes.index(self)
            del _root_changes[position]
            if self._repo is not None:
                _threads_of_sandboxes[self._repo] = None
            if position < len(_root_changes):
                # A test that began later, in another thread, still needs the variable. It will put this back.
                _root_changes[position]._previous = self._previous
            else:
                self._restore()
            if not _root_changes:
                _threads_of_sandboxes.clear()

    def _restore(self) -> None:
        if self._previous is None:
            os.environ.pop("REPO_ROOT", None)
        else:
            os.environ["REPO_ROOT"] = self._previous
