"""Each row of the manual's table is a real difference, and its last column undoes it."""

import io
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from types import SimpleNamespace
from unittest import mock

from skyreach_testkit.system import writing as umask
from tests.support import PYTHON, needs_landlock, needs_program

from .case import BothSides
from .table import ROWS

SHOWN = []
MODULES = {"os": os, "shutil": shutil, "sys": sys, "tempfile": tempfile}


def shows(title):
    """Make a test of a method that sets the machine up and returns the scenario for this row."""
    SHOWN.append(title)
    return lambda method: lambda self: self.check_row(ROWS[title].undo, **method(self))


def scripted(script, **more):
    return {"args": ["/bin/sh", "-c", script], **more}


class Rows(BothSides):
    def test_every_row_has_a_scenario(self):
        self.assertCountEqual(SHOWN, ROWS)

    def check_row(self, undo, args, asked=(), prepare=lambda side: None, settings=()):
        """``asked`` has the scenario's keywords, and ``prepare`` is called once a side is open."""

        def observe(opened, keywords, statement=""):
            with opened as side:
                prepare(side)
                exec(statement, dict(MODULES))
                try:
                    return side.observe(args, **keywords)
                except subprocess.TimeoutExpired:
                    return "timed out"

        asked, settings = dict(asked), dict(settings)
        plain = observe(self.plain_side(), asked)
        self.assertEqual(plain["exit"], 0, plain)
        self.assertNotEqual(observe(self.kit_side(**settings), asked), plain)
        if undo.startswith("result."):
            result = SimpleNamespace(**observe(self.kit_side(**settings), asked))
            self.assertEqual(eval(undo, {"result": result}), plain["stdout"])
            return
        if not re.match(r"\w+=", undo):  # A statement takes the place of the scenario's keywords.
            self.assertEqual(observe(self.kit_side(**settings), {}, undo), plain)
            return
        given = eval(f"dict({undo})", dict(MODULES))
        (settings if given.keys() & {"base", "isolation"} else asked).update(given)
        if "cwd" in given:  # The test itself moves, so it does on both sides.
            plain = observe(self.plain_side(), asked)
        self.assertEqual(observe(self.kit_side(**settings), asked), plain)

    @shows("Preferences are fixed")
    def test_preferences(self):
        self.machine_has(TZ="JST-9")
        return scripted("date +%Z")

    @shows("The developer's session is left out")
    def test_session(self):
        self.machine_has(CI="true")
        return scripted("echo $CI")

    @shows("Folders are private")
    def test_folders(self):
        self.write(self.home / ".notesrc", "mine")
        return scripted("cat ~/.notesrc")

    @shows("The machine's secrets are left out")
    def test_tokens(self):
        self.machine_has(GH_TOKEN="x")
        return scripted("echo $GH_TOKEN")

    @shows("TMPDIR leads through a link")
    def test_tmpdir(self):
        return scripted('test "$(cd "$TMPDIR"; pwd -P)" = "$TMPDIR"')

    @shows("Version managers keep the real home")
    def test_version_managers(self):
        self.machine_has(CARGO_HOME=None)
        (self.home / ".cargo").mkdir()
        return scripted("echo $CARGO_HOME")

    @shows("The password database has the real home")
    def test_password_database(self):
        try:
            self.machine_has(HOME=pwd.getpwuid(os.getuid()).pw_dir)
        except KeyError:
            self.skipTest("needs a user in the password database")
        code = "import os, pwd; print(pwd.getpwuid(os.getuid()).pw_dir == os.environ['HOME'])"
        return {"args": [PYTHON, "-IS", "-c", code]}

    @needs_program("git")
    @shows("Git has its own settings")
    def test_git(self):
        return scripted("git config user.name || echo nobody")

    @shows("Agents are private")
    def test_agents(self):
        return scripted("echo $GNUPGHOME", prepare=lambda side: os.environ.pop("GNUPGHOME", None))

    @shows("More programs are found")
    def test_lookup(self):
        self.write("node_modules/.bin/notes", "#!/bin/sh\necho project\n")
        self.write(self.scratch / "bin/notes", "#!/bin/sh\necho machine\n")
        self.machine_has(PATH=f"{self.scratch}/bin:{os.defpath}")
        return {"args": [], "asked": {"entry": ["notes"]}}

    @shows("Runtimes get helpers")
    def test_helpers(self):
        return {"args": [PYTHON, "-c", "import os; print(os.environ.get('PYTHONPATH'))"]}

    @shows("Inherited search paths become absolute")
    def test_search_paths(self):
        self.machine_has(PYTHONPATH="src")
        return scripted("echo $PYTHONPATH")

    @shows("env adds to the environment")
    def test_env_adds(self):
        self.machine_has(APP_MODE="fast")
        return scripted("echo $APP_MODE", asked={"env": {"PATH": os.defpath}})

    @shows("A copy counts by its differences")
    def test_copy(self):
        def prepare(side):
            side.keep_env("sandbox.env", os.environ.copy())
            os.environ["LATER"] = "1"

        return scripted("echo $LATER", prepare=prepare)

    @shows("A change that leaves no trace is missed")
    def test_no_trace(self):
        os.environ.pop("TZ", None)
        return scripted("echo $TZ")

    @shows("Only os.environ is read")
    def test_putenv(self):
        self.addCleanup(os.unsetenv, "APP_MODE")
        return scripted("echo $APP_MODE", prepare=lambda side: os.putenv("APP_MODE", "fast"))

    @shows("Late output is missed")
    def test_late_output(self):
        return scripted("(sleep 0.7; echo late) &")

    @shows("Line ends are untouched")
    def test_line_ends(self):
        return scripted(r"printf 'a\r\n'", prepare=lambda side: setattr(side, "text", True))

    @shows("Placeholders are filled in")
    def test_placeholders(self):
        return scripted("echo $FORMAT", asked={"add": {"FORMAT": "{repo}"}})

    @shows("Commands start in the sandbox")
    def test_working_directory(self):
        os.chdir(self.project)

        def inherit(side):
            side.default_cwd = None

        return scripted("pwd -P", prepare=inherit)

    @shows("Stdin is empty")
    def test_stdin(self):
        self.enter(mock.patch.object(sys, "stdin", io.StringIO("typed")))
        typed = self.enter(self.write("typed", "typed").open())
        saved = os.dup(0)
        self.addCleanup(os.close, saved)
        self.addCleanup(os.dup2, saved, 0)
        os.dup2(typed.fileno(), 0)
        return scripted("cat", prepare=lambda side: os.lseek(0, 0, os.SEEK_SET))

    @shows("The umask is 022")
    def test_umask(self):
        self.enter(mock.patch.object(umask, "_INHERITED", 0o077))
        os.umask(0o077)
        return scripted("touch made")

    @shows("No signal is ignored or blocked")
    def test_signals(self):
        self.addCleanup(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, signal.SIG_IGN))
        return scripted("sh -c 'kill -HUP $$'; echo $?")

    @shows("Commands are ended")
    def test_timeout(self):
        return scripted("sleep 1", settings={"timeout": 0.001})  # It stands in for the 60 seconds.

    @shows("An upward search finds the project's files")
    def test_upward_search(self):
        return scripted(
            "for up in .. ../.. ../../..; do test -f $up/pyproject.toml && echo found; done; true"
        )

    @shows("Paths are long")
    def test_long_paths(self):
        project = self.write(f"{'deep' * 15}/pyproject.toml", "").parent
        code = "import os, socket; socket.socket(socket.AF_UNIX).bind(os.path.expanduser('~/s'))"
        script = f'"{PYTHON}" -IS -c "{code}" 2>/dev/null && echo bound'
        return scripted(script, settings={"project_root": project, "title": "t"})

    @needs_landlock
    @shows("A write outside is refused")
    def test_write_outside(self):
        return scripted("touch ../evil", prepare=lambda side: (side.folder / "sub").mkdir())

    @needs_landlock
    @shows("Secrets and other processes are out of reach")
    def test_secrets(self):
        return {"args": ["cat", self.write(self.home / ".ssh/id", "made up")]}
