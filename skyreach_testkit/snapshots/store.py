"""Snapshot files: comparing with one, writing what the mode allows, and settling the pending ones."""

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from ..files.tree import read_file
from ..storage.base import has_sentinel
from ..system import files, programs
from ..text.arguments import MOST_COMPARED
from ..text.diff import diff
from ..text.display import KIT_COMMAND, one_line
from .fileformat import Snapshot, Unreadable, decode, encode
from .names import PENDING_SUFFIX, SUFFIX
from .updates import Protected, update_file

_NEVER_ENTERED = (".git", "node_modules", "__pycache__")


def pending_path(path: Path) -> Path:
    return path.with_name(path.name + ".new")


def load(path: Path) -> Snapshot | Unreadable | None:
    try:
        return decode(read_file(path, MOST_COMPARED))
    except FileNotFoundError:
        return None
    except Unreadable as problem:
        return problem


def is_replaceable(stored: Snapshot | Unreadable | None) -> bool:
    return not isinstance(stored, Unreadable) or stored.replaceable


def _action(
    mode: str, stored: Snapshot | Unreadable | None, fresh: Snapshot
) -> Literal["pass", "rewrite", "propose", "fail", "refuse"]:
    """Decide what to do with a snapshot, from the mode and the state of its file."""
    if stored == fresh:
        return "pass"
    if not is_replaceable(stored):
        return "refuse"
    if mode == "always":
        return "rewrite"
    return "fail" if mode == "no" else "propose"


def check(
    path: Path,
    stored: Snapshot | Unreadable | None,
    fresh: Snapshot,
    mode: str,
    *,
    rerun: str,
    warning: str,
    rewrite: Callable[[bytes], str],
) -> str:
    """Return the failure, or nothing if the snapshot holds.

    ``rerun`` is the command that runs the test. ``rewrite`` updates the file, or returns why it won't.
    """
    pending = pending_path(path)
    action = _action(mode, stored, fresh)
    if action == "rewrite" and (refusal := rewrite(encode(fresh))):
        return f"{describe(path, stored, fresh)}\n\n{refusal}"
    if action in ("pass", "rewrite"):
        with contextlib.suppress(OSError):  # There is none, or the checkout is read-only.
            if mode != "no" and is_replaceable(load(pending)):
                pending.unlink()
        return ""
    failure = describe(path, stored, fresh)
    if warning:
        failure += f"\n\n{warning}"
    if action == "refuse":
        return failure
    if stored is None and mode != "all":
        failure += "\n\nWith SKYREACH_SNAPSHOTS=all, one run proposes all of a test's snapshots."
    if action == "fail":
        how = programs.run_with("SKYREACH_SNAPSHOTS", "new", rerun)
        return f"{failure}\n\nNothing was written. To review the change, {how}"
    if not is_replaceable(proposed := load(pending)):
        return f"{failure}\n\n{one_line(pending)} {proposed}"
    try:
        pending.parent.mkdir(parents=True, exist_ok=True)
        update_file(str(pending), encode(fresh))
    except (OSError, Protected) as error:
        return f"{failure}\n\nThe new snapshot could not be saved for review: {error}"
    review = f"{KIT_COMMAND} snapshots review {programs.pasteable(str(pending))}"
    return f"{failure}\n\nTo accept or reject it, run: {review}"


def describe(path: Path, stored: Snapshot | Unreadable | None, fresh: Snapshot, most: int = 60) -> str:
    name = one_line(path)
    if isinstance(stored, Unreadable):
        return f"the snapshot {name} {stored}"
    if stored is None:
        return f"there is no snapshot at {name} yet\n{diff('', fresh.text, 'nothing', 'actual', most)}"
    kinds = f" (it was of {stored.kind}, and is now of {fresh.kind})" if stored.kind != fresh.kind else ""
    return f"the snapshot {name} differs{kinds}\n{diff(stored.text, fresh.text, 'snapshot', 'actual', most)}"


def find(root: Path, suffix: str, base: Path) -> list[Path]:
    """Files below ``root`` that have the kit's header; Rust's insta uses the same names."""
    found = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if name not in _NEVER_ENTERED
            and not files.is_link(f"{folder}/{name}")
            and not _is_base(Path(folder, name), base)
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
    files.patiently(lambda: os.replace(pending, accepted_path(pending)))


def reject(pending: Path) -> None:
    if not is_replaceable(stored := load(pending)):
        raise ValueError(f"{pending} {stored}")
    pending.unlink()
