"""``snapshots review``, ``accept``, ``reject`` and ``unused``"""

import argparse
import os
import sys
from enum import Enum
from pathlib import Path

from ..context import variables
from ..snapshots import review as snapshot_files
from ..snapshots.fileformat import Snapshot
from ..snapshots.names import FOLDER, SUFFIX, owner_of
from ..snapshots.store import load
from ..text.display import counted, indented, one_line, say, visible
from .common import project_root
from .discovery import ImportFailed, tests_in

# By the first character of a diff's line: red, green and cyan.
_COLOURS = {"-": "31", "+": "32", "@": "36"}


class _Choice(Enum):
    """What to do with a pending snapshot. The value is what the user types."""

    ACCEPT = "accept"
    REJECT = "reject"
    SKIP = "skip"
    QUIT = "quit"


def review(options: argparse.Namespace) -> int:
    pending = _pending(options)
    status = 0
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for number, path in enumerate(pending, 1):
        try:
            lines = snapshot_files.pending_diff(path).split("\n")
        except ValueError as error:
            say(one_line(error))
            status = 1
            continue
        if coloured:
            lines = [_coloured(line) for line in lines]
        print(f"\n[{number} of {len(pending)}] " + "\n".join(lines))
        choice = _ask()
        if choice is _Choice.QUIT:
            print(f"\n{counted(len(pending) - number + 1, 'snapshot')} not reviewed.")
            break
        if choice is not _Choice.SKIP and not _settle(path, choice):
            status = 1
    return status


def accept(options: argparse.Namespace) -> int:
    return _settle_all(options, _Choice.ACCEPT)


def reject(options: argparse.Namespace) -> int:
    return _settle_all(options, _Choice.REJECT)


def unused(_: argparse.Namespace) -> int:
    root = project_root()
    by_module: dict[Path, list[Path]] = {}
    for path in snapshot_files.find(root, SUFFIX, variables.base_folder(root)):
        # The snapshots of tests/test_x.py are in tests/snapshots/test_x/.
        snapshots_folder = path.parent.parent
        if snapshots_folder.name == FOLDER:
            module = snapshots_folder.parent / f"{path.parent.name}.py"
            by_module.setdefault(module, []).append(path)
    status = 0
    count = 0
    for module, paths in by_module.items():
        try:
            tests = tests_in(module, root) if module.exists() else set()
        except ImportFailed as error:
            say(
                f"{_shown(module)} failed to import, so its snapshots weren't checked:\n"
                + indented([visible(str(error))])
            )
            status = 1
            continue
        for path in paths:
            snapshot = load(path)
            if not isinstance(snapshot, Snapshot):
                say(f"{_shown(path)} {snapshot}")
                status = 1
            elif owner_of(path, snapshot.test) not in tests:
                print(_shown(path))
                count += 1
    summary = f"{counted(count, 'unused snapshot')}."
    if count:
        summary += " Nothing was deleted."
    say(summary)
    return status


def _pending(options: argparse.Namespace) -> list[Path]:
    root = project_root()
    pending = snapshot_files.pending_among(options.paths or [str(root)], root, variables.base_folder(root))
    if not pending:
        print("No pending snapshots.")
    return pending


def _ask() -> _Choice:
    while True:
        try:
            answer = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()
        except EOFError:
            return _Choice.QUIT
        for choice in _Choice:
            if answer and choice.value.startswith(answer):
                return choice


def _settle_all(options: argparse.Namespace, choice: _Choice) -> int:
    settled = [_settle(path, choice) for path in _pending(options)]
    return 0 if all(settled) else 1


def _settle(pending: Path, choice: _Choice) -> bool:
    """Accept or reject it, and return whether that worked."""
    try:
        if choice is _Choice.ACCEPT:
            snapshot_files.accept(pending)
        else:
            snapshot_files.reject(pending)
    except (OSError, ValueError) as error:
        say(f"can't {choice.value}: {one_line(error)}")
        return False
    print(f"{choice.value}ed {_shown(snapshot_files.accepted_path(pending))}")
    return True


def _coloured(line: str) -> str:
    colour = _COLOURS.get(line[:1])
    return f"\x1b[{colour}m{line}\x1b[0m" if colour else line


def _shown(path: Path) -> str:
    return one_line(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
