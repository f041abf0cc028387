"""Each wrong test of ``bodies.py`` gets its verdict and message, however it comes by its sandbox."""

import contextlib
import io
import json
import linecache
import re
import unittest
import warnings
from typing import NamedTuple

from skyreach_testkit import SandboxTestCase, SandboxWarning
from tests.support import ScratchCase, needs_module, needs_program, program

from .bodies import FAILS, SILENT, WARNS

BODIES = {name: body for name, (body, _) in (FAILS | WARNS | SILENT).items()}
# With what each mode is tried.
MODES = {"lenient": [*FAILS, *WARNS], "strict": [*WARNS, *SILENT], "filter": [*WARNS]}

PYTEST_SUITE = program("verdicts/wrong_tests.py")
CONFTEST = program("verdicts/recording_conftest.py")


class Run(NamedTuple):
    failure: str
    warnings: list
    is_kept: bool


@needs_program("git")
class Verdicts(ScratchCase):
    def check_all(self, run):
        for mode, names in MODES.items():
            for name in names:
                with self.subTest(mode=mode, name=name):
                    self.check(mode, name, run(mode, name))

    def check(self, mode, name, run):
        if name in SILENT:
            self.assertEqual(run, ("", [], False))
            return
        message = re.compile((FAILS | WARNS)[name][1], re.DOTALL)
        if name in WARNS and mode == "lenient":
            self.assertEqual((run.failure, len(run.warnings), run.is_kept), ("", 1, False))
            self.assertRegex(run.warnings[0], message)
        else:
            self.assertRegex(run.failure, message)
            self.assertEqual((run.warnings, run.is_kept), ([], True))
            self.assertEqual("because the sandbox is strict" in run.failure, mode == "strict")

    @contextlib.contextmanager
    def recorded_warnings(self, mode):
        texts = []
        with warnings.catch_warnings(record=True) as caught, contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("error" if mode == "filter" else "always", SandboxWarning)
            warnings.simplefilter("always", RuntimeWarning)
            yield texts
        self.assertNotIn(RuntimeWarning, [warning.category for warning in caught])  # As of a lost coroutine.
        for warning in (warning for warning in caught if warning.category is SandboxWarning):
            self.assertRegex(linecache.getline(warning.filename, warning.lineno), "# here$")
            texts.append(str(warning.message))

    def test_under_unittest(self):
        def run(mode, name):
            members = {
                "project_root": self.project,
                "strict_sandbox": mode == "strict",
                # The body is the test, as far as the line of a warning goes.
                name: lambda case: BODIES[name](case.sandbox),
            }
            case = type("Inner", (SandboxTestCase,), members)(name)
            with self.recorded_warnings(mode) as texts:
                result = case.run(unittest.TestResult())
            failure = "".join(text for _, text in result.failures + result.errors)
            self.assertEqual(failure.count("Sandbox preserved"), int(case.repo.exists()))
            return Run(failure, texts, case.repo.exists())

        self.check_all(run)

    def test_in_a_with_block(self):
        def run(mode, name):
            failure = ""
            with self.recorded_warnings(mode) as texts:
                try:
                    with self.new_sandbox(strict=mode == "strict") as sandbox:
                        BODIES[name](sandbox)
                except (AssertionError, SandboxWarning, TypeError) as error:
                    self.assertEqual(isinstance(error, SandboxWarning), mode == "filter")
                    failure = str(error)
            return Run(failure, texts, sandbox.path.exists())

        self.check_all(run)

    @needs_module("pytest")
    def test_with_the_fixture(self):
        self.write("conftest.py", CONFTEST)
        self.write("test_inner.py", PYTEST_SUITE)
        done = self.python("-m", "pytest", "-p", "no:cacheprovider", "--tb=native", "-rN", timeout=600)
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        runs = json.loads((self.project / "runs.json").read_text())
        self.assertEqual([name for name, run in runs.items() if "[teardown]" in run["failure"]], [])
        self.check_all(lambda mode, name: Run(**runs[f"test_inner.py::test_{mode}[{name}]"]))
