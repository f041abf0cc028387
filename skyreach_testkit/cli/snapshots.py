"""``snapshots review``, ``accept``, ``reject`` and ``unused``"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from ..settings import variables
from ..snapshots import store
from ..snapshots.fileformat import Snapshot
from ..snapshots.names import FOLDER, SUFFIX, owner_of
from ..system import slashed
from ..text.display import counted, indented, one_line, say, visible
from .common import project_root

# By the first character of a diff's line: red, green and cyan.
_COLOURS = {"-": "31", "+": "32", "@": "36"}
_CHOICES = ("accept", "reject", "skip", "quit")
_IMPORT_TIMEOUT = 120
_LISTER = """
import importlib, inspect, json, os, sys, types
# What the module prints must not get into the answer.
answer = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
module, top, *other_folders = sys.argv[1:]
sys.path[:0] = [top, *other_folders]
package, dot, _ = module.partition(".")
folder = os.path.join(top, package)
if dot and not os.path.exists(os.path.join(folder, "__init__.py")):
    # Otherwise any other package named `tests` on the path would win.
    sys.modules[package] = types.ModuleType(package)
    sys.modules[package].__path__ = [folder]
members = vars(importlib.import_module(module))
tests = [name for name, member in members.items() if callable(member)]
seen = set()
classes = [(name, member) for name, member in members.items() if isinstance(member, type)]
for name, kind in classes:
    for method in dir(kind):
        # Reading an attribute of any class in the ordinary way could run its code.
        member = inspect.getattr_static(kind, method, None)
        if member is not None:
            tests.append(f"{name}.{method}")
        if issubclass(type(member), type) and id(member) not in seen:
            seen.add(id(member))
            classes.append((member.__name__, member))
json.dump(tests, answer)
answer.close()
os._exit(0)
"""


def review(options: argparse.Namespace) -> int:
    pending = _pending(options)
    status = 0
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    for number, path in enumerate(pending, 1):
        try:
            lines = store.pending_diff(path).split("\n")
        except ValueError as error:
            say(one_line(error))
            status = 1
            continue
        if coloured:
            lines = [_coloured(line) for line in lines]
        print(f"\n[{number} of {len(pending)}] " + "\n".join(lines))
        choice = _ask()
        if choice == "quit":
            print(f"\n{counted(len(pending) - number + 1, 'snapshot')} not reviewed.")
            break
        if choice != "skip" and not _settle(path, choice):
            status = 1
    return status


def settle_all(options: argparse.Namespace) -> int:
    """Accept or reject each pending snapshot, as the action says."""
    settled = [_settle(path, options.action) for path in _pending(options)]
    return 0 if all(settled) else 1


def unused(options: argparse.Namespace) -> int:
    root = project_root()
    by_module: dict[Path, list[Path]] = {}
    for path in store.find(root, SUFFIX, variables.base_folder(root)):
        # The snapshots of tests/test_x.py are in tests/snapshots/test_x/.
        snapshots_folder = path.parent.parent
        if snapshots_folder.name == FOLDER:
            module = snapshots_folder.parent / f"{path.parent.name}.py"
            by_module.setdefault(module, []).append(path)
    status = 0
    count = 0
    for module, paths in by_module.items():
        try:
            tests = _tests_in(module, root) if module.exists() else set()
        except ImportError as error:
            say(
                f"{_shown(module)} failed to import, so its snapshots weren't checked:\n"
                + indented([visible(str(error))])
            )
            status = 1
            continue
        for path in paths:
            snapshot = store.load(path)
            if not isinstance(snapshot, Snapshot):
                say(f"{_shown(path)} {snapshot}")
                status = 1
            elif owner_of(path, snapshot.test) not in tests:
                print(_shown(path))
                count += 1
    say(f"{counted(count, 'unused snapshot')}." + (" Nothing was deleted." if count else ""))
    return 1 if options.check and count else status


def _pending(options: argparse.Namespace) -> list[Path]:
    root = project_root()
    pending = store.pending_among(options.paths or [str(root)], root, variables.base_folder(root))
    if not pending:
        print("No pending snapshots.")
    return pending


def _ask() -> str:
    while True:
        try:
            answer = input("[a]ccept, [r]eject, [s]kip or [q]uit? ").strip().lower()
        except EOFError:
            return "quit"
        for choice in _CHOICES:
            if answer and choice.startswith(answer):
                return choice


def _settle(pending: Path, choice: str) -> bool:
    """Accept or reject it, and return whether that worked."""
    try:
        if choice == "accept":
            store.accept(pending)
        else:
            store.reject(pending)
    except (OSError, ValueError) as error:
        say(f"can't {choice}: {one_line(error)}")
        return False
    print(f"{choice}ed {_shown(store.accepted_path(pending))}")
    return True


def _coloured(line: str) -> str:
    colour = _COLOURS.get(line[:1])
    return f"\x1b[{colour}m{line}\x1b[0m" if colour else line


def _shown(path: Path) -> str:
    return one_line(slashed.of(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path))


def _tests_in(module: Path, project: Path) -> set[str]:
    """Return whatever a runner could take for a test: each function, and each ``Class.method``."""
    # The module is imported in a process of its own, since it may print, exit or hang.
    top = module.parent
    while (top / "__init__.py").exists():
        top = top.parent
    try:
        return _import_and_list(module, top, project)
    except ImportError:
        # Folders without __init__.py may still be a package, with relative imports.
        if top == project or not top.is_relative_to(project):
            raise
        return _import_and_list(module, project, project)


def _import_and_list(module: Path, top: Path, project: Path) -> set[str]:
    """Import the module from the folder ``top`` in a new process, and return its possible tests."""
    name = ".".join(module.relative_to(top).with_suffix("").parts)
    search = [top, project, project / "src", Path(__file__).parents[2]]
    try:
        done = subprocess.run(
            [sys.executable, "-B", "-c", _LISTER, name, *map(os.fspath, search)],
            cwd=project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_IMPORT_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise ImportError(f"it took more than {_IMPORT_TIMEOUT} s") from None
    if done.returncode or not done.stdout:
        last_lines = done.stderr.decode(errors="replace").strip().split("\n")[-3:]
        raise ImportError("\n".join(last_lines) or f"it exited with status {done.returncode}")
    return set(json.loads(done.stdout))
