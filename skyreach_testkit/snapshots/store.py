"""Compares a snapshot with its file, and writes what the mode allows."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from ..files.reading import read_file
from ..text.diff import diff
from ..text.display import KIT_COMMAND, one_line, quote
from ..text.limits import MOST_COMPARED
from .fileformat import Snapshot, Unreadable, decode, encode
from .rewriting import Protected, update_file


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
        return f"{failure}\n\nNothing was written. To review the change, run: SKYREACH_SNAPSHOTS=new {rerun}"
    if not is_replaceable(proposed := load(pending)):
        return f"{failure}\n\n{one_line(pending)} {proposed}"
    try:
        pending.parent.mkdir(parents=True, exist_ok=True)
        update_file(str(pending), encode(fresh))
    except (OSError, Protected) as error:
        return f"{failure}\n\nThe new snapshot could not be saved for review: {error}"
    return f"{failure}\n\nTo accept or reject it, run: {KIT_COMMAND} snapshots review {quote(pending)}"


def describe(path: Path, stored: Snapshot | Unreadable | None, fresh: Snapshot, most: int = 60) -> str:
    name = one_line(path)
    if isinstance(stored, Unreadable):
        return f"the snapshot {name} {stored}"
    if stored is None:
        return f"there is no snapshot at {name} yet\n{diff('', fresh.text, 'nothing', 'actual', most)}"
    kinds = f" (it was of {stored.kind}, and is now of {fresh.kind})" if stored.kind != fresh.kind else ""
    return f"the snapshot {name} differs{kinds}\n{diff(stored.text, fresh.text, 'snapshot', 'actual', most)}"
