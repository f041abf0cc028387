"""Where an application finds its files. App code imports this, so it stays light."""

import os
from collections.abc import Callable
from pathlib import Path

__all__ = ["get_repo_path", "get_repo_root"]

_PROJECT_MARKERS = (".git", "pyproject.toml", "setup.cfg", "setup.py", "package.json")


def get_repo_root(*, fallback: Callable[[], str | os.PathLike[str]] | None = None) -> Path:
    """Return ``REPO_ROOT``, else ``fallback()``, else the working directory's project root."""
    override = os.environ.get("REPO_ROOT", "")
    if override.strip():
        return Path(os.path.abspath(override))
    if fallback is not None:
        return Path(os.path.abspath(fallback()))
    return _find_project_root(os.getcwd())


def get_repo_path(
    *segments: str | os.PathLike[str], fallback: Callable[[], str | os.PathLike[str]] | None = None
) -> Path:
    """Return an absolute path under :func:`get_repo_root`. Symlinks are not resolved."""
    root = get_repo_root(fallback=fallback)
    path = Path(os.path.normpath(os.path.join(root, *segments)))
    if not path.is_relative_to(root):
        raise ValueError(
            f"{path} is outside the repo root {root}: "
            "pass relative segments that don't climb out of it with '..'"
        )
    return path


def _find_project_root(folder: str) -> Path:
    while not any(os.access(f"{folder}/{marker}", os.F_OK) for marker in _PROJECT_MARKERS):
        parent = os.path.dirname(folder)
        if parent == folder:
            return Path.cwd()
        folder = parent
    return Path(folder)
