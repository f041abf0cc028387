"""Finding the kit's snapshot files in a project, and settling the pending ones."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..storage.base import has_sentinel
from .fileformat import Snapshot, Unreadable
from .names import PENDING_SUFFIX, SUFFIX
from .store import describe, is_replaceable, load, pending_path

_NEVER_ENTERED = (".git", "node_modules", "__pycache__")


def find(root: Path, suffix: str, base: Path) -> list[Path]:
    """Files below ``root`` that have the kit's header; Rust's insta uses the same names."""
    found = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in _NEVER_ENTERED and not _is_base(Path(folder, name), base)
        ]
        found += [Path(folder, name) for name in names if name.endswith(suffix)]
    return sorted(path for path in found if _is_ours(path))


def _is_base(folder: Path, base: Path) -> bool:
    return has_sentinel(str(folder)) or (folder.name == base.name and folder.resolve() == base.resolve())


def _is_ours(path: Path) -> bool:
    """Tell whether this is a readable, regular file with the kit's header."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    stored = load(path)
    return not isinstance(stored, Unreadable) or not stored.is_foreign


def pending_among(paths: Iterable[str], root: Path, base: Path) -> list[Path]:
    """Each path is a folder, a pending file, or the snapshot that one would replace."""
    found: dict[Path, None] = {}
    for given in paths:
        path = Path(os.path.abspath(given))
        real = path.resolve()
        # The project itself may be the base, or lie in a sandbox.
        above = [folder for folder in (real, *real.parents) if not root.resolve().is_relative_to(folder)]
        if any(_is_base(folder, base) for folder in above):
            raise ValueError(f"{given} is in a base of sandboxes, which the snapshot commands never enter")
        if path.is_dir():
            found.update(dict.fromkeys(find(path, PENDING_SUFFIX, base)))
            continue
        pending = pending_path(path) if path.name.endswith(SUFFIX) else path
        if not pending.name.endswith(PENDING_SUFFIX) or not pending.exists():
            raise ValueError(
                f"there is no pending snapshot at {given}: name a {PENDING_SUFFIX} file or a folder"
            )
        if not _is_ours(pending):
            raise ValueError(f"{pending} has no skyreach_testkit header, so the kit leaves it alone")
        found[pending] = None
    return list(found)


def accepted_path(pending: Path) -> Path:
    return pending.with_suffix("")


def _proposal(pending: Path) -> Snapshot:
    """Load a pending snapshot. Raise ``ValueError`` if it is gone or damaged."""
    fresh = load(pending)
    if not isinstance(fresh, Snapshot):
        raise ValueError(f"{pending} {fresh or 'is gone'}")
    return fresh


def pending_diff(pending: Path) -> str:
    path = accepted_path(pending)
    return describe(path, load(path), _proposal(pending), most=2000)


def accept(pending: Path) -> None:
    _proposal(pending)
    if not is_replaceable(stored := load(accepted_path(pending))):
        raise ValueError(f"{accepted_path(pending)} {stored}")
    os.replace(pending, accepted_path(pending))


def reject(pending: Path) -> None:
    if not is_replaceable(stored := load(pending)):
        raise ValueError(f"{pending} {stored}")
    pending.unlink()
