"""Where an application finds its files. App code imports this, so it stays light."""

import _thread
import os
from collections.abc import Callable
from pathlib import Path

__all__ = ["get_repo_path", "get_repo_root"]

_PROJECT_MARKERS = (".git", "pyproject.toml", "setup.cfg", "setup.py", "package.json")
# Tests that run in threads share the variable. So each sandbox that set it is here, with the id of its test's
# thread, or None once it has ended. Outside of tests this stays empty.
_threads_of_sandboxes: dict[str, int | None] = {}


def get_repo_root(*, fallback: Callable[[], str | os.PathLike[str]] | None = None) -> Path:
    """Return the absolute path of the folder in which the application keeps its files.

    That is the variable ``REPO_ROOT``, which a sandbox sets, and which is read at each call. If it is unset
    or blank, it is what ``fallback`` returns. Without one, it is the nearest folder, from the working
    directory up, that has ``.git``, ``pyproject.toml``, ``setup.cfg``, ``setup.py`` or ``package.json``,
    or else the working directory. Symlinks are not resolved, and the folder needn't exist. Where tests
    run in threads, each gets its own sandbox.

    :param fallback: a function without arguments that returns the application's usual root.
    """
    override = _for_this_thread(os.environ.get("REPO_ROOT", ""))
    if override.strip():
        return Path(os.path.abspath(override))
    if fallback is not None:
        return Path(os.path.abspath(fallback()))
    return _find_project_root(os.getcwd())


def get_repo_path(
    *segments: str | os.PathLike[str], fallback: Callable[[], str | os.PathLike[str]] | None = None
) -> Path:
    """Return an absolute path below ``get_repo_root()``, as in ``get_repo_path("data", "meta.yaml")``.

    Symlinks are not resolved, and the path needn't exist.

    :param segments: the parts of the path, which are joined. With none, the result is the root.
    :param fallback: as for ``get_repo_root``.
    :raises ValueError: if the path is outside the root, through ``..`` or an absolute segment.
    """
    root = get_repo_root(fallback=fallback)
    path = Path(os.path.normpath(os.path.join(root, *segments)))
    if not path.is_relative_to(root):
        raise ValueError(
            f"{path} is outside the repo root {root}: "
            "pass relative segments that don't climb out of it with '..'"
        )
    return path


def _for_this_thread(override: str) -> str:
    """Return this thread's sandbox if another thread's test has taken the variable over, else the value."""
    this_thread = _thread.get_ident()
    threads = _threads_of_sandboxes.copy()
    own = [repo for repo, thread in threads.items() if thread == this_thread]
    if override:
        is_taken_over = threads.get(override, this_thread) != this_thread
    else:  # mock.patch.dict empties the environment for a moment as it ends.
        is_taken_over = any(thread not in (this_thread, None) for thread in threads.values())
    return own[-1] if own and is_taken_over else override


def _find_project_root(folder: str) -> Path:
    """Return the nearest folder, from this one up, that looks like a project, or the working directory."""
    while not any(os.access(f"{folder}/{marker}", os.F_OK) for marker in _PROJECT_MARKERS):
        parent = os.path.dirname(folder)
        if parent == folder:
            return Path.cwd()
        folder = parent
    return Path(folder)
