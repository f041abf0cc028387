"""Drives the kit's command line with the kit itself."""

import contextlib
import io
import json
import os
import time
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from skyreach_testkit.cli import main
from tests.support import CHECKOUT, PYTHON, ScratchCase

KIT = (PYTHON, "-m", "skyreach_testkit")
SENTINEL = ".skyreach-test-root"


def kit_without(module):
    hide = f"import sys; sys.modules[{module!r}] = None"
    return (PYTHON, "-c", f"{hide}; from skyreach_testkit.cli import main; sys.exit(main())")


class Printed(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    def json(self):
        return json.loads(self.stdout)


def kit_in_this_process(*args, cwd, env=None):
    """For a command that needs no process of its own, whose start would be most of the test's time."""
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8")
    stderr = io.StringIO()
    variables = {name: str(value) for name, value in (env or {}).items()}
    with (
        contextlib.redirect_stdout(stdout),
        contextlib.redirect_stderr(stderr),
        mock.patch.dict(os.environ, variables),
        contextlib.ExitStack() as undo,
    ):
        undo.callback(os.chdir, os.getcwd())
        os.chdir(cwd)
        try:
            exit_code = main([os.fspath(arg) for arg in args])
        except SystemExit as ending:
            exit_code = ending.code
    return Printed(exit_code, stdout.buffer.getvalue().decode(), stderr.getvalue())


def secret(end):
    """Put together at run time, since a value that stands in the test's source is no secret.

    It is as long as a key, so it is hidden under any name.
    """
    return f"hunter-0123456789abc{end}"


def companion(repo):
    return Path(f"{repo}.kit")


def record_of(repo):
    return json.loads((companion(repo) / "record.json").read_text())


class KeptCase(ScratchCase):
    @contextlib.contextmanager
    def failing(self, title="broken", message="it broke", **settings):
        """A sandbox whose block ends in a failure."""
        ending = AssertionError(message)
        with (
            contextlib.redirect_stderr(io.StringIO()),
            self.assertRaises(AssertionError) as caught,
            self.new_sandbox(title, **settings) as sandbox,
        ):
            yield sandbox
            raise ending
        if caught.exception is not ending:
            raise caught.exception

    def keep(self, title="broken", *args, **settings):
        """The repo of a failed test, which ran these arguments."""
        with self.failing(title, **settings) as sandbox:
            if args:
                sandbox.run(args)
        return sandbox.path


class CommandCase(KeptCase):
    """``self.driver`` runs commands in the scratch project. Its own base is elsewhere."""

    def setUp(self):
        super().setUp()
        (self.scratch / "driver").mkdir()
        env = {"PYTHONPATH": CHECKOUT, "TMPDIR": self.tmp, "TEST_REPO_BASE": None, "REPO_ROOT": None}
        self.driver = self.sandbox(project_root=self.scratch / "driver", env=env, isolation=None)
        self.driver.run(["true"])
        self._drivers_link = set(os.listdir(self.tmp))

    def left_in_tmp(self):
        return set(os.listdir(self.tmp)) - self._drivers_link

    def _entry(self, program, at):
        return ["/bin/sh", "-c", 'cd "$0" && exec "$@"', at or self.project, *program]

    def kit(self, *args, status=0, program=KIT, at=None, **options):
        """A plain ``list`` or ``show`` only reads, and so runs in this process."""
        if args[:1] in [("list",), ("show",)] and program is KIT and not options:
            return self.kit_here(*args, status=status, at=at)
        result = self.driver.run(args, entry=self._entry(program, at), **options)
        self.assertEqual(result.exit_code, status, f"\n{result}")
        self.assertNotRegex(result.stderr, "^Traceback|Exception ignored")
        return result

    def kit_here(self, *args, status=0, at=None, env=None):
        result = kit_in_this_process(*args, cwd=at or self.project, env=env)
        self.assertEqual(result.exit_code, status, result)
        return result

    def spawn(self, *args, program=KIT, **options):
        return self.enter(self.driver.spawn(args, entry=self._entry(program, None), **options))

    def paste(self, line, **options):
        return self.kit("-c", line, program=["sh"], **options)

    def plant(self, name, age=0):
        """The least that counts as a sandbox, in the suite folder that ``keep`` made."""
        repo = self.base / "suite" / f"{name}-{int((time.time() - age) * 1000)}"
        repo.mkdir()
        companion(repo).mkdir()
        return repo


def rerun_lines(shown):
    """The commands at the end of ``show``: for the test, if there is one, and for its last command."""
    return [part.partition(":\n")[2] for part in shown.split("\nRerun ")[1:]]
