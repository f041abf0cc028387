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

from .. import __version__
from ..environment.lookup import find_git
from ..isolation import landlock
from ..isolation.access import exposed_by_shared_memory
from ..isolation.policy import DEFAULT_ISOLATION
from ..sandbox import Sandbox
from ..settings import variables
from ..storage.base import has_sentinel
from ..system import conventions, features, files, processes, procfs, slashed
from ..text.display import one_line
from .common import base_of, project_root

_WRITE_A_FILE = """
try:
    with open("file", "w") as file:
        file.write("text")
except OSError as error:
    raise SystemExit(error)
"""


def run(options: argparse.Namespace) -> int:
    base = base_of(options)
    nearest = base
    while not os.path.exists(nearest) and nearest != os.path.dirname(nearest):  # A drive may be missing.
        nearest = os.path.dirname(nearest)
    writable = os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)
    project = slashed.of(project_root())
    exposed = exposed_by_shared_memory(DEFAULT_ISOLATION, base, project)
    facts = {
        "Kit": f"{__version__}, on Python {platform.python_version()} ({sys.executable})",
        "Project root": project,
        "Base": f"{base} ({_base_state(base) if writable else 'not writable: set TEST_REPO_BASE'})",
        "Git": _git(),
        "PyYAML": _yaml(),
        "Isolation": _isolation(exposed),
        "Processes": _processes(),
        "File locks": _locks(nearest),
    }
    if lacking := conventions.LACKING:
        facts["Unavailable"] = f"{', '.join(lacking)}: on {conventions.SYSTEM}, using one is an error"
    trial = _trial(nearest) if writable else "not possible"
    met_a_stub = ", and met a stub" if features.has("stubs") else ""
    facts["Trial run"] = trial or f"a command wrote to its repo{met_a_stub}"
    for name, fact in facts.items():
        print(f"{name + ':':14}{one_line(fact)}")
    # Each of these raises on a value that would fail every test.
    mode = variables.isolation_mode()
    snapshots = variables.snapshot_mode()
    keep = "yes" if variables.keep_passing(variables.KEEP_VARIABLE) else "no"
    echo = "yes" if variables.wants_echo() else "no"
    print(f"{'Settings:':14}SKYREACH_ISOLATION={mode} SKYREACH_SNAPSHOTS={snapshots} KEEP_TEST_REPOS={keep}")
    print(f"{'':14}SKYREACH_ECHO={echo}")
    return 1 if trial or (mode == "required" and (exposed or landlock.shortfalls(refuse_tcp=False))) else 0


def _trial(folder: str) -> str:
    """Run a real command on the base's file system, with a scratch base of its own. Return what failed."""
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
            os.environ["TEST_REPO_BASE"] = scratch
            with contextlib.redirect_stderr(io.StringIO()), Sandbox("t", project_root=project_root()) as box:
                wrote = box.run([sys.executable, "-IS", "-c", _WRITE_A_FILE])
                if wrote.exit_code:
                    return (
                        f"a command can't write to its repo ({wrote.stderr.strip()}): move TEST_REPO_BASE "
                        "to a local file system, or set SKYREACH_ISOLATION=off"
                    )
                if not features.has("stubs"):
                    return ""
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
        program = find_git(slashed.of(project_root()), os.environ.get("PATH", os.defpath))
    except FileNotFoundError:
        return "not found; init_git and sandbox.git() need it"
    try:
        said = subprocess.check_output([program, "--version"], text=True, errors="replace").strip()
    except (OSError, subprocess.CalledProcessError) as error:
        return f"{program} doesn't work: {error}"
    version = [int(number) for number in re.findall(r"\d+", said)]
    remark = "; 2.32 or later is needed to keep system settings out" if version < [2, 32] else ""
    return f"{said} ({program}){remark}"


def _yaml() -> str:
    try:
        # Any folder named yaml in the working directory can be imported, but has no version.
        from yaml import __version__ as version
    except ImportError:
        return "not installed; read_yaml reads only JSON-style files"
    return str(version)


def _isolation(exposed: list[str]) -> str:
    shortfalls = landlock.shortfalls(refuse_tcp=True)
    if not landlock.usable_abi():
        return f"unavailable: {'; '.join(shortfalls)}"
    facts = (shortfalls + exposed or ["files and TCP can be enforced"]) + landlock.extras()
    return f"Landlock ABI {landlock.usable_abi()}: {'; '.join(facts)}"


def _processes() -> str:
    """Say which of a test's processes the kit can end on this machine."""
    if not processes.LEAVES_ORPHANS:
        return "each command has a job object, so all that it starts is ended with its test"
    if not procfs.is_available():
        return "no /proc, so a process that leaves its command's process group outlives its test"
    with contextlib.suppress(ValueError):  # A bad mode is reported after the facts.
        if landlock.usable_abi() and variables.isolation_mode() != "off":
            return (
                "with isolation on, all that a test's commands start are ended with it, except a daemon that "
                "this user may not inspect, such as ssh-agent"
            )
    return (
        "ended with their test; but without isolation, not a daemon that leaves its session and hides "
        "its environment, as redis-server does"
    )


def _locks(folder: str) -> str:
    try:
        with (
            tempfile.NamedTemporaryFile(prefix=".", dir=folder) as file,
            files.Lock(file.name, shared=True) as lock,
        ):
            works = lock.held
    except OSError as error:
        return f"not tried, since no file can be made there ({error.strerror})"
    return "clean can tell which sandboxes are in use" if works else "unavailable, so clean needs --force"
