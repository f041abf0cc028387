"""Which tests a module has. It is imported in a process of its own, since it may print, exit or hang."""

import json
import os
import subprocess
import sys
from pathlib import Path

_TIMEOUT = 120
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


class ImportFailed(Exception):
    """A test module could not be imported."""


def tests_in(module: Path, project: Path) -> set[str]:
    """Return whatever a runner could take for a test: each function, and each ``Class.method``."""
    top = module.parent
    while (top / "__init__.py").exists():
        top = top.parent
    try:
        return _list(module, top, project)
    except ImportFailed:
        # Folders without __init__.py may still be a package, with relative imports.
        if top == project or not top.is_relative_to(project):
            raise
        return _list(module, project, project)


def _list(module: Path, top: Path, project: Path) -> set[str]:
    """Import the module from the folder ``top`` in a new process, and return its possible tests."""
    name = ".".join(module.relative_to(top).with_suffix("").parts)
    search = [top, project, project / "src", Path(__file__).parents[2]]
    try:
        done = subprocess.run(
            [sys.executable, "-B", "-c", _LISTER, name, *map(os.fspath, search)],
            cwd=project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        raise ImportFailed(f"it took more than {_TIMEOUT} s") from None
    if done.returncode or not done.stdout:
        last_lines = done.stderr.decode(errors="replace").strip().split("\n")[-3:]
        raise ImportFailed("\n".join(last_lines) or f"it exited with status {done.returncode}")
    return set(json.loads(done.stdout))
