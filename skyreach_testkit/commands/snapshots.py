"""``snapshots review``, ``accept``, ``reject`` and ``unused``"""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from .. import settings
from ..snapshots import review as files
from ..snapshots.fileformat import Snapshot
from ..snapshots.names import FOLDER, SUFFIX, owner_of
from ..snapshots.store import load
from ..text.display import counted, indented, one_line, say, visible
from .common import project_root
from .discovery import ImportFailed, tests_in

_COLOURS = {"-": "31", "+": "32", "@": "36"}


def review(options: argparse.Namespace) -> int:
    pending, status = _pending(options), 0
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for number, path in enumerate(pending, 1):
        try:
            lines = files.pending_diff(path).split("\n")
        except ValueError as error:
            say(one_line(error))
            status = 1
            continue
        print(f"\n[{number} of {len(pending)}] " + "\n".join(map(_coloured, lines) if coloured else lines))
        answer = _ask()
        if answer == "quit":
            print(f"\n{counted(len(pending) - number + 1, 'snapshot')} not reviewed.")
            break
        if answer != "skip":
            status |= _settle(path, answer)
    return status


def accept(options: argparse.Namespace) -> int:
    return max([_settle(path, "accept") for path in _pending(options)], default=0)


def reject(options: argparse.Namespace) -> int:
    return max([_settle(path, "reject") for path in _pending(options)], default=0)


def unused(_: argparse.Namespace) -> int:
    root = project_root()
    by_module: dict[Path, list[Path]] = {}
    for path in files.find(root, SUFFIX, settings.base_folder(root)):
        if path.parent.parent.name == FOLDER:
            by_module.setdefault(path.parents[2] / f"{path.parent.name}.py", []).append(path)
    status, count = 0, 0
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
    say(f"{counted(count, 'unused snapshot')}." + " Nothing was deleted." * bool(count))
    return status


def _pending(options: argparse.Namespace) -> list[Path]:
    root = project_root()
    pending = files.pending_among(options.paths or [str(root)], root, settings.base_folder(root))
    if not pending:
        print("No pending snapshots.")
    return pending


def _ask() -> str:
    while True:
        try:
            answer = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()
        except EOFError:
            return "quit"
        for choice in ("accept", "reject", "skip", "quit"):
            if answer and choice.startswith(answer):
                return choice


def _settle(pending: Path, choice: str) -> int:
    action: Callable[[Path], None] = files.accept if choice == "accept" else files.reject
    try:
        action(pending)
    except (OSError, ValueError) as error:
        say(f"can't {choice}: {one_line(error)}")
        return 1
    print(f"{choice}ed {_shown(files.accepted_path(pending))}")
    return 0


def _coloured(line: str) -> str:
    return f"\x1b[{_COLOURS[line[:1]]}m{line}\x1b[0m" if line[:1] in _COLOURS else line


def _shown(path: Path) -> str:
    return one_line(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
