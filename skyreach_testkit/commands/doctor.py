"""``doctor``: says what the kit finds on this machine, and tries a real command."""

import argparse
import contextlib
import io
import os
import platform
import re
import subprocess
import sys
import tempfile

from .. import __version__, settings
from ..isolation import landlock
from ..launch.lookup import find_git
from ..process.tree import can_list_processes
from ..sandbox.sandbox import Sandbox
from ..storage.base import has_sentinel
from ..system.locks import Lock
from ..text.display import one_line
from .common import base_of, project_root


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    nearest = base
    while not os.path.exists(nearest):
        nearest = os.path.dirname(nearest)
    writable = os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)
    facts = {
        "Kit": f"{__version__}, on Python {platform.python_version()} ({sys.executable})",
        "Project root": str(project_root()),
        "Base": f"{base} ({_base_state(base) if writable else 'not writable: set TEST_REPO_BASE'})",
        "Git": _git(),
        "PyYAML": _yaml(),
        "Isolation": _isolation(),
        "Processes": (
            "all that a test starts are found and ended"
            if can_list_processes()
            else "no /proc, so only a running command's process group can be ended"
        ),
        "File locks": _locks(nearest),
    }
    trial = _trial(nearest) if writable else "not possible"
    facts["Trial run"] = trial or "a command wrote to its repo, and met a stub"
    for name, fact in facts.items():
        print(f"{name + ':':14}{one_line(fact)}")
    # Each of these raises on a value that would fail every test.
    mode, snapshots = settings.isolation_mode(), settings.snapshot_mode()
    keep = "yes" if settings.keep_passing(settings.KEEP_VARIABLE) else "no"
    print(f"{'Settings:':14}SKYREACH_ISOLATION={mode} SKYREACH_SNAPSHOTS={snapshots} KEEP_TEST_REPOS={keep}")
    return 1 if trial or (mode == "required" and landlock.shortfalls(refuse_tcp=False)) else 0


def _trial(folder: str) -> str:
    """Run a real command on the base's file system, with a scratch base of its own. Return what failed."""
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            os.environ["TEST_REPO_BASE"] = scratch
            with contextlib.redirect_stderr(io.StringIO()), Sandbox("t", project_root=project_root()) as box:
                if (wrote := box.run(["/bin/sh", "-c", "echo text > file"])).exit_code:
                    return (
                        f"a command can't write to its repo ({wrote.stderr.strip()}): move TEST_REPO_BASE "
                        "to a local file system, or set SKYREACH_ISOLATION=off"
                    )
                box.stub("tool").on(stdout="stubbed")
                called = box.run(["/bin/sh", "-c", "tool"])
                return "" if called.stdout == "stubbed" else f"a stub doesn't work: {called.stderr.strip()}"
    except Exception as error:
        return f"failed: {error}"


def _base_state(base: str) -> str:
    if has_sentinel(base):
        return "has the sentinel"
    return "has no sentinel yet" if os.path.exists(base) else "the first test creates it"


def _git() -> str:
    try:
        program = find_git(str(project_root()), os.environ.get("PATH", os.defpath))
    except FileNotFoundError:
        return "not found; init_git and sandbox.git() need it"
    try:
        said = subprocess.check_output([program, "--version"], text=True, errors="replace").strip()
    except (OSError, subprocess.CalledProcessError) as error:
        return f"{program} doesn't work: {error}"
    is_old = [int(number) for number in re.findall(r"\d+", said)[:2]] < [2, 32]
    return f"{said} ({program})" + "; 2.32 or later is needed to keep system settings out" * is_old


def _yaml() -> str:
    try:
        # Any folder named yaml in the working directory can be imported, but has no version.
        from yaml import __version__ as version
    except ImportError:
        return "not installed; read_yaml reads only JSON-style files"
    return str(version)


def _isolation() -> str:
    abi, missing = landlock.usable_abi(), "; ".join(landlock.shortfalls(refuse_tcp=True))
    if not abi:
        return f"unavailable: {missing}"
    return f"Landlock ABI {abi}: {missing or 'files and TCP can be enforced'}"


def _locks(folder: str) -> str:
    try:
        with Lock(os.path.realpath(folder), shared=True, wait=False) as lock:
            works = lock.held is not None
    except OSError:
        works = False
    return "clean can tell which sandboxes are in use" if works else "unavailable, so clean needs --force"
