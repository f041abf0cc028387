"""Scratch projects and fake homes, so that no test of the kit can harm anything real."""

import contextlib
import ctypes
import importlib.util
import io
import os
import re
import select
import shutil
import stat
import subprocess
import sys
import tempfile
import textwrap
import time
import unittest
import warnings
from pathlib import Path
from unittest import mock

from skyreach_testkit import Sandbox, SandboxWarning
from skyreach_testkit.system.first_environ import machine_environ
from skyreach_testkit.text.display import sounds_secret

CHECKOUT = Path(__file__).resolve().parents[1]
# Started as ../venv/bin/python, an interpreter keeps the dots, which the kit's reports don't show.
PYTHON = os.path.normpath(sys.executable)
# A child finds the kit in this checkout, and pytest and the like wherever this process does.
PYTHONPATH = os.pathsep.join(filter(None, [str(CHECKOUT), os.environ.get("PYTHONPATH")]))
NOBODY = 65534
KIT_SETTINGS = (
    "REPO_ROOT",
    "TEST_REPO_BASE",
    "KEEP_TEST_REPOS",
    "SKYREACH_ISOLATION",
    "SKYREACH_SNAPSHOTS",
    "CI",
)

# For a commit outside a sandbox. Newer gits leave a process behind, which works in .git after they return.
GIT_WITHOUT_MAINTENANCE = ["git", "-c", "maintenance.auto=false"]

# Where the tools that the tests use are, since the tests replace the home.
TOOL_HOMES = {
    name: os.environ.get(name) or str(Path.home() / folder)
    for name, folder in {
        "RUSTUP_HOME": ".rustup",
        "CARGO_HOME": ".cargo",
        "PYENV_ROOT": ".pyenv",
        "NVM_DIR": ".nvm",
        "VOLTA_HOME": ".volta",
        "ASDF_DATA_DIR": ".asdf",
        "MISE_DATA_DIR": ".local/share/mise",
        "MISE_CONFIG_DIR": ".config/mise",
    }.items()
    if os.path.isdir(Path.home() / folder)
}

# Under coverage.py, an isolated child has to be able to save what it measured.
COVERAGE_FOLDERS = [CHECKOUT / ".coverage-data"] if "COVERAGE_PROCESS_CONFIG" in os.environ else []


def skip_unless(available, what):
    """CI sets REQUIRE_TEST_TOOLS, so that a missing tool fails there instead of skipping."""
    if available or os.environ.get("REQUIRE_TEST_TOOLS"):
        return lambda test: test
    return unittest.skip(f"needs {what}")


def needs_program(*names):
    return skip_unless(all(map(shutil.which, names)), " and ".join(names))


def needs_module(*names):
    return skip_unless(all(map(importlib.util.find_spec, names)), " and ".join(names))


def node_modules():
    """The folder that holds tsx, and beside it the other npm packages that CI installs."""
    return Path(shutil.which("tsx") or "/nowhere/.bin/tsx").parents[1]


def needs_npm_package(*names):
    return skip_unless(all((node_modules() / name).is_dir() for name in names), " and ".join(names))


def landlock_abi():
    """Asked of the kernel, so that a kit that wrongly finds no Landlock fails its tests."""
    return ctypes.CDLL(None).syscall(444, None, ctypes.c_size_t(0), 1) if sys.platform == "linux" else 0


needs_landlock = unittest.skipUnless(landlock_abi() >= 4, "needs Landlock ABI 4 (Linux 6.7)")


# The mount exists only in a namespace of the child's own, and goes with it.
PRIVATE = ["unshare", "--map-root-user", "--mount"]
CAN_MOUNT = shutil.which("unshare") and not subprocess.run([*PRIVATE, "true"], capture_output=True).returncode
can_mount = unittest.skipUnless(CAN_MOUNT, "needs user namespaces")


def is_running(pid):
    """Whether this process has yet to end. One that has ended but wasn't waited for doesn't run."""
    if sys.platform == "win32":
        return _is_running_on_windows(int(pid))
    if not os.path.exists("/proc/self"):
        return _is_running_without_proc(int(pid))
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] not in "ZX"
    except OSError:
        return False


def _is_running_on_windows(pid):
    import _winapi

    try:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
    except OSError:
        return False
    try:
        return _winapi.WaitForSingleObject(handle, 0) == _winapi.WAIT_TIMEOUT
    finally:
        _winapi.CloseHandle(handle)


def _is_running_without_proc(pid):
    if sys.platform != "linux":
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()
        return state[:1] not in (b"", b"Z")
    try:
        descriptor = os.pidfd_open(pid)
    except ProcessLookupError:
        return False
    try:
        return not select.select([descriptor], [], [], 0)[0]
    finally:
        os.close(descriptor)


def _remove_on_windows(folder):
    """Windows won't delete a read-only file, nor one that a process which has just ended still holds."""
    deadline = time.monotonic() + 10
    while True:
        try:
            return shutil.rmtree(folder)
        except OSError as error:
            if time.monotonic() > deadline:
                raise
            with contextlib.suppress(OSError):
                if not os.lstat(error.filename).st_reparse_tag:
                    os.chmod(error.filename, stat.S_IWRITE)
            time.sleep(0.01)


def program(name, **values):
    """The text of an inner program: a file below ``tests/programs/``, such as ``builds/pair.py``.

    Each keyword fills in the program's line ``KEYWORD = ...``. A program that a test appends to another
    imports that one's names from ``tests.programs``. Such a line is only for ruff, and is left out.
    """
    text = (CHECKOUT / "tests/programs" / name).read_text(encoding="utf-8")
    text = re.sub(r"(?m)^from tests\.programs\..*\n", "", text)
    for keyword, value in values.items():
        before, after = f"\n{text}".split(f"\n{keyword} = ...\n")
        text = f"{before}\n{keyword} = {value!r}\n{after}"
    return text


def sh_args(script, *args):
    """The words of a command that runs this shell code. The arguments are its ``$1`` and so on."""
    return ["sh", "-c", script, *(("sh", *args) if args else ())]


def sh(sandbox, script, *args, **options):
    return sandbox.run(sh_args(script, *args), **options)


@contextlib.contextmanager
def sandbox_warnings(action="always"):
    """Filter ``SandboxWarning`` by ``action``. The list that this yields has them once the block ends."""
    found = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter(action, SandboxWarning)
        yield found
    found += [warning for warning in caught if warning.category is SandboxWarning]


class ScratchCase(unittest.TestCase):
    """Each test gets ``self.project``, ``self.home`` (the fake real home) and ``self.tmp`` (the system's).

    They are below ``self.scratch``, and the kit's variables are unset. ``self.base`` is the default base.
    An inner pytest loads no installed plugin by itself: name each that it needs, as in ``-p pytest_timeout``.
    """

    def setUp(self):
        self.scratch = Path(tempfile.mkdtemp(prefix="srt")).resolve()
        self.addCleanup(self._remove_scratch)
        self.project, self.home, self.tmp = (self.scratch / name for name in ("app", "home", "tmp"))
        for folder in (self.project, self.home, self.tmp):
            folder.mkdir()
        (self.project / "pyproject.toml").touch()
        self.base = self.project / ".test-repos"
        self.enter(mock.patch.dict(os.environ, TOOL_HOMES))
        os.environ.update(HOME=str(self.home), TMPDIR=str(self.tmp))
        if sys.platform == "win32":
            self._fake_windows_folders()
        for name in list(os.environ):
            if name in KIT_SETTINGS or name.startswith(("XDG_", "GIT_", "PYTEST_")) or sounds_secret(name):
                del os.environ[name]
        os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
        # Container images often set this, and then each of several hundred children would compile the kit.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        self.enter(mock.patch.dict(machine_environ(), os.environ, clear=True))
        self.enter(mock.patch.object(tempfile, "tempdir", str(self.tmp)))
        self.addCleanup(os.chdir, os.getcwd())

    def _fake_windows_folders(self):
        roaming, local = self.home / "AppData/Roaming", self.home / "AppData/Local"
        for folder in (roaming, local):
            folder.mkdir(parents=True)
        drive, path = os.path.splitdrive(self.home)
        os.environ.update(USERPROFILE=str(self.home), HOMEDRIVE=drive, HOMEPATH=path)
        os.environ.update(
            APPDATA=str(roaming), LOCALAPPDATA=str(local), TEMP=str(self.tmp), TMP=str(self.tmp)
        )

    def machine_has(self, variables=(), **more):
        """Set variables as if the run had started with them. None unsets one.

        What a test puts in ``os.environ`` by itself is the suite's word, and so reaches commands.
        """
        for name, value in dict(variables, **more).items():
            for environ in (os.environ, machine_environ()):
                environ.pop(name, None)
                if value is not None:
                    environ[name] = str(value)

    def _remove_scratch(self):
        if sys.platform == "win32":
            _remove_on_windows(self.scratch)
            return
        try:
            shutil.rmtree(self.scratch)
        except (OSError, RecursionError):
            subprocess.run(["chmod", "-R", "u+rwX", self.scratch], check=False)
            subprocess.run(["rm", "-rf", self.scratch], check=True)

    def enter(self, manager):
        value = manager.__enter__()
        self.addCleanup(manager.__exit__, None, None, None)
        return value

    def new_sandbox(self, title=None, **settings):
        """A sandbox in the scratch project, not yet entered."""
        return Sandbox(title, **{"suite": "suite", "project_root": self.project, **settings})

    def sandbox(self, title=None, **settings):
        """A sandbox that is open until the test ends."""
        return self.enter(self.new_sandbox(title, **settings))

    @contextlib.contextmanager
    def failing_sandbox(self, pattern="", **settings):
        """A sandbox whose block or ending must fail with a message that matches.

        Afterwards ``self.message`` is that message, and ``self.printed`` is what the kit wrote to stderr.
        """
        with (
            contextlib.redirect_stderr(io.StringIO()) as printed,
            self.assertRaisesRegex(AssertionError, pattern) as caught,
            self.new_sandbox(**settings) as sandbox,
        ):
            yield sandbox
        self.message = str(caught.exception)
        self.printed = printed.getvalue()

    def write(self, path, text):
        """Write dedented text below the project, or at an absolute path. A ``#!`` makes it executable."""
        path, text = self.project / path, textwrap.dedent(text).lstrip("\n")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8", newline="\n")
        if text.startswith("#!"):
            path.chmod(0o755)
        return path

    def environment(self, **variables):
        """For a child that imports the kit from this checkout."""
        return {**os.environ, "PYTHONPATH": PYTHONPATH, "NO_COLOR": "1", **variables}

    def python(self, *args, env=None, cwd=None, input="", timeout=120):
        """Run Python in the project, outside any sandbox, and return the ``CompletedProcess``."""
        if args[:2] == ("-m", "pytest") and "-n" in args:  # That option is xdist's.
            args = (*args, "-p", "xdist.plugin")
        return subprocess.run(
            [PYTHON, *args],
            cwd=cwd or self.project,
            env=self.environment(**(env or {})),
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="backslashreplace",
            timeout=timeout,
        )

    def run_kit(self, *args, **options):
        """Run the kit's command line, as ``python`` does."""
        return self.python("-m", "skyreach_testkit", *args, **options)

    def warnings_from(self, body, **settings):
        """Call ``body`` with a new sandbox, and return the text of each ``SandboxWarning``."""
        with sandbox_warnings() as found, self.new_sandbox(**settings) as sandbox:
            body(sandbox)
        return [str(warning.message) for warning in found]

    def write_typescript_app(self):
        """``cli/notes.ts`` prints "no notes", but only if tsx finds the project's ``tsconfig.json``."""
        self.write("package.json", '{"type": "module"}')
        self.write("tsconfig.json", '{"compilerOptions": {"baseUrl": ".", "paths": {"@cli/*": ["cli/*"]}}}')
        self.write("cli/reply.ts", 'export const reply: string = "no notes";')
        self.write("cli/notes.ts", 'import { reply } from "@cli/reply"; console.log(reply);')

    def assertScriptPasses(self, code, *prefix, **options):
        """Run code that has the kit's names, in a Python that the prefix starts. It must print ``done``."""
        script = self.write("inner.py", "import os, signal\nfrom skyreach_testkit import *\n" + code)
        options = {"cwd": self.project, "env": self.environment(), "timeout": 120, **options}
        done = subprocess.run([*prefix, PYTHON, script], capture_output=True, text=True, **options)
        self.assertEqual((done.returncode, done.stdout[-5:]), (0, "done\n"), done.stdout + done.stderr)

    def wait_until(self, is_done, describe=lambda: "waited in vain"):
        """Fail with the text from ``describe`` unless this comes true within half a minute."""
        deadline = time.monotonic() + 30
        while not is_done():
            if time.monotonic() > deadline:
                self.fail(describe())
            time.sleep(0.005)

    def kept(self, base=None):
        """The repos in the base."""
        return sorted(path for path in (base or self.base).glob("*/*-*") if path.name[-13:].isdigit())

    @contextlib.contextmanager
    def as_ordinary_user(self):
        """Root ignores permissions, so for this block it lends the scratch folder to nobody and acts as them.

        Import what the block needs beforehand: the interpreter's files may be closed to that user.
        """
        if sys.platform == "win32" or os.geteuid():
            yield
            return
        subprocess.run(["chown", "-hR", str(NOBODY), self.scratch], check=True)
        os.seteuid(NOBODY)
        try:
            yield
        finally:
            os.seteuid(0)


class UnmeasuredCase(ScratchCase):
    """For tests that compare a Python program's stderr, where coverage.py would say that it can't save."""

    def setUp(self):
        super().setUp()
        self.machine_has(dict.fromkeys(name for name in os.environ if name.startswith("COVERAGE_")))
