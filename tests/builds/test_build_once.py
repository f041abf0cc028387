"""``build_once``: one result for a process, readable by all its tests and changed by none."""

import contextlib
import io
import os
import re
import signal
import sys

from skyreach_testkit.builds.finished import program_modes, restore
from tests.support import CHECKOUT, ScratchCase, needs_landlock, needs_module, skip_unless

PYTEST8 = os.environ.get("PYTEST8_PATH")

SUITE = """
import os, subprocess, sys, threading, unittest
from pathlib import Path
from skyreach_testkit import Isolation, Layout, Sandbox, SandboxTestCase

def tool(sandbox):
    with open(Path(__file__).with_name("builds.log"), "a") as log:
        print(sandbox.path, os.listdir(sandbox.path), file=log)
    sandbox.write("tool", "#!/bin/sh\\necho built in $0")

class Case(SandboxTestCase):
    def run_tool(self):
        return self.run_command(entry=[self.build_once(tool) / "tool"], check=True)
"""
THREE = """
class Three(Case):
    def test_a(self): self.run_tool()
    def test_b(self): self.run_tool()
    def test_c(self): self.run_tool()
"""


class BuildCase(ScratchCase):
    def run_suite(self, tests, *runner, status=0, **env):
        self.write("test_it.py", SUITE + tests)
        done = self.python("-m", *(runner or ["unittest"]), env=env)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def builds(self):
        return (self.project / "builds.log").read_text().splitlines()

    def kit(self, *args):
        return self.python("-m", "skyreach_testkit", *args).stdout

    def left(self):
        return sorted(path.name[:-14] for path in self.kept())

    def assertLeftSoon(self, *names):
        """After a process has died, its watcher needs a moment."""

        def is_cleared():
            with contextlib.suppress(FileNotFoundError):  # Older Pythons raise if a folder goes meanwhile.
                return self.left() == sorted(names) and not list(self.base.glob(".caches/run-*"))

        self.wait_until(is_cleared, lambda: f"left: {self.left()} {list(self.base.glob('.caches/run-*'))}")


class Passing(BuildCase):
    def test_it_runs_once_in_a_process_in_an_empty_sandbox_and_goes_at_the_end(self):
        for _ in range(2):
            self.run_suite(THREE)
        self.assertEqual(len(set(self.builds())), 2)
        self.assertEqual([line[-3:] for line in self.builds()], [" []"] * 2)
        self.assertEqual((self.left(), list(self.base.glob(".caches/*/*"))), ([], []))

    def test_threads_get_one_build_and_a_forked_child_removes_nothing(self):
        self.run_suite("""
class Threads(Case):
    def test_it(self):
        paths, barrier = [], threading.Barrier(4)
        def ask():
            with Sandbox() as own:
                barrier.wait()
                paths.append(own.build_once(tool))
        threads = [threading.Thread(target=ask) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        self.assertEqual(paths, [self.build_once(tool)] * 4)

    def test_fork(self):
        with Sandbox() as own:
            path = own.build_once(lambda sandbox: None)
        if not os.fork():
            import atexit; atexit._run_exitfuncs(); os._exit(0)
        os.wait()
        self.assertTrue(path.exists())
""")
        self.assertEqual(len(self.builds()), 1)

    @needs_landlock
    def test_commands_read_it_under_an_allow_list_and_cannot_change_it(self):
        self.run_suite(
            """
def outer(sandbox):
    sandbox.write("run", f"#!/bin/sh\\nexec {sandbox.build_once(tool)}/tool")

class Closed(Case):
    isolation = Isolation(deny_read=["/"])
    def test_a(self):
        self.run_command(["true"])
        Closed.path = self.build_once(outer)
        self.assertSnapshot(self.run_command(["sh", "-c", '"$0/run"; echo $0', self.path]).stdout)
        for script in ('echo >> "$0/run"', 'touch "$0/new"', 'rm "$0/run"'):
            self.assertIn("Permission denied", self.run_command(["sh", "-c", script, self.path]).stderr)
    def test_b_has_only_the_path(self):
        self.run_command([self.path / "run"], check=True)
""",
            SKYREACH_SNAPSHOTS="always",
            TEST_REPO_BASE=str(self.scratch / "far"),
        )
        stored = (self.project / "snapshots/test_it/Closed.test_a.snap").read_text()
        self.assertIn("\nbuilt in [BUILD_2]/tool\n[BUILD]\n", stored)

    def test_a_test_that_has_only_their_paths_tells_builds_apart_and_keeps_them(self):
        self.run_suite(
            """
def other(sandbox): sandbox.write("file", "")
def unused(sandbox): sandbox.write("file", "")

class Later(Case):
    @classmethod
    def setUpClass(cls):
        with Sandbox() as sandbox:
            _, cls.tool, cls.other = map(sandbox.build_once, (unused, tool, other))
    def test_it(self):
        self.assertSnapshot(self.run_command(["echo", self.tool, self.other]).stdout)
        self.fail()
""",
            status=1,
            SKYREACH_SNAPSHOTS="always",
        )
        stored = (self.project / "snapshots/test_it/Later.test_it.snap").read_text()
        self.assertIn("\n[BUILD] [BUILD_2]\n", stored)
        self.assertEqual(self.left(), ["it", "other", "tool"])

    def test_its_processes_end_when_it_returns_and_clean_leaves_it_alone(self):
        printed = self.run_suite("""
def daemon(sandbox):
    sandbox.run(["sh", "-c", "sleep 100 & echo $! > pid"])

class Daemon(Case):
    def test_it(self):
        with Sandbox() as own:
            path = own.build_once(daemon)
        stat = Path(f"/proc/{int((path / 'pid').read_text())}/stat")
        self.assertTrue(not stat.exists() or ") Z " in stat.read_text())
        subprocess.run([sys.executable, "-m", "skyreach_testkit", "clean"])
        self.assertTrue((path / "pid").exists())
""")
        self.assertRegex(printed, r"skipped builds/daemon-\d+: in use")


class Failing(BuildCase):
    def test_a_failed_build_is_kept_and_fails_each_test_without_running_again(self):
        printed = self.run_suite(
            """
def tool(sandbox, log=tool):
    log(sandbox)
    sandbox.run(["sh", "-c", "echo no such module >&2; exit 2"], check=True)
"""
            + THREE,
            status=1,
        )
        self.assertEqual((len(self.builds()), self.left()), (1, ["a", "b", "c", "tool"]))
        self.assertEqual(
            len(re.findall(r"(?s)the build 'tool' failed.*?\[stderr\]\nno such module", printed)), 3
        )

    def test_a_skip_skips_each_test_and_a_missed_stub_or_a_loop_fails(self):
        skipping = "def tool(sandbox): raise unittest.SkipTest('no compiler')\n"
        self.assertIn("skipped=3", self.run_suite(skipping + THREE))
        self.assertEqual(self.left(), [])
        for body, message in (
            ("sandbox.stub('cc'); sandbox.run(['cc'])", "no rule of the stub"),
            ("sandbox.build_once(tool)", "asks for its own result"),
        ):
            self.assertIn(message, self.run_suite(f"def tool(sandbox): {body}\n{THREE}", status=1))

    def test_it_stays_for_as_long_as_a_kept_sandbox_that_used_it(self):
        self.run_suite("class Fails(Case):\n    def test_a(self): self.run_tool(); self.fail()", status=1)
        self.assertEqual(self.left(), ["a", "tool"])
        shown = self.kit("show")
        self.assertIn("Outcome: failed", shown)
        self.assertIn("built in", self.kit(*shown.split(" -m skyreach_testkit ")[-1].split()[:-2]))
        # Make the build the older of the two.
        build, test = self.kept()
        for suffix in ("", ".kit"):
            os.rename(f"{test}{suffix}", f"{test.parent}/a-{int(test.name[-13:]) + 10**8}{suffix}")
        self.kit("clean", "--older-than", "0.001s")
        self.assertTrue(build.exists())
        self.assertIn("Removed 2 sandboxes", self.kit("clean"))


class ChangedModes(BuildCase):
    def test_the_next_test_gets_the_programs_as_they_were_built(self):
        self.run_suite("""
def outer(sandbox):
    sandbox.write("bin/run", f"#!/bin/sh\\nexec {sandbox.build_once(tool)}/tool")

class Modes(Case):
    def test_a(self):
        inner, path = self.build_once(tool), self.build_once(outer)
        self.run_command(["chmod", "a-x", inner / "tool", path / "bin/run", path / "bin", path], check=True)
        self.assertFalse(os.access(self.build_once(tool) / "tool", os.X_OK))
    def test_b(self):
        path = self.build_once(outer)
        self.run_command([path / "bin/run"], check=True)
        self.assertEqual([each.stat().st_mode & 0o777 for each in (path, path / "bin")], [0o755] * 2)
""")

    def test_no_file_outside_the_build_is_changed(self):
        own, swapped, outside, target = (self.write(name, "#!") for name in ("b/own", "b/swapped", "x", "y"))
        os.link(own, self.project / "b/twin")
        os.link(outside, self.project / "b/linked")
        modes = program_modes(str(self.project / "b"))
        swapped.unlink()
        swapped.symlink_to(target)
        for path in (own, outside, target):
            path.chmod(0o600)
        restore(modes)
        self.assertEqual([p.stat().st_mode & 0o777 for p in (own, outside, target)], [0o755, 0o600, 0o600])


NEVER_RUN = """
import asyncio, contextlib, functools, pytest
pytest_plugins = ["skyreach_testkit.pytest_plugin"]

async def coroutine(sandbox): sandbox.write("made", "")
async def async_generator(sandbox): yield sandbox.write("made", "")
def generator(sandbox): yield sandbox.write("made", "")
def careful(sandbox): asyncio.run(coroutine(sandbox))

@functools.wraps(coroutine)
def careful_decorator(sandbox): return asyncio.run(coroutine(sandbox))

BUILDS = {
    "async_function": coroutine,
    "async_lambda": lambda sandbox: coroutine(sandbox),
    "async_partial": functools.partial(coroutine),
    "async_generator": async_generator,
    "generator_function": generator,
    "generator_expression": lambda sandbox: (sandbox.write(name, "") for name in ["made"]),
    "generator_context": contextlib.contextmanager(generator),
    "lazy_map": lambda sandbox: map(sandbox.run, [["true"]]),
    "careful": careful,
    "careful_decorator": careful_decorator,
    "careful_list": lambda sandbox: list(generator(sandbox)),
}

def check(build_once, name):
    path = build_once(BUILDS[name])
    assert not name.startswith("careful") or (path / "made").exists()

class Mixin(Case): pass
for name in BUILDS:
    setattr(Mixin, f"test_{name}", lambda self, name=name: check(self.build_once, name))

@pytest.mark.parametrize("name", BUILDS)
def test_fixture(sandbox, name): check(sandbox.build_once, name)
"""


@needs_module("pytest")
class NeverRun(BuildCase):
    def test_it_fails_with_the_cure_and_a_function_that_runs_its_work_passes_in_silence(self):
        for runner in (["unittest"], ["pytest", "-k", "fixture", "--tb=short", "-rN"]):
            with self.subTest(runner[0]):
                printed = self.run_suite(NEVER_RUN, *runner, status=1)
                self.assertRegex(printed, r"(?s)Ran 11 tests.*failures=7\)|7 failed, 4 passed")
                self.assertEqual(printed.count("is async, so it never ran: make it a plain function"), 4)
                self.assertEqual(printed.count("so its work never ran: make it a plain function"), 3)
                self.assertEqual(len(re.findall(r"\w+Warning: ", printed)), 1, printed)
                self.assertRegex(printed, "SandboxWarning: .* returned a map, which nothing will run")


class Interruptions(ScratchCase):
    def test_an_error_from_a_signals_handler_is_the_tests_alone_and_the_handler_stays(self):
        def time_limit(number, frame):
            raise TimeoutError

        def slow_at_first(sandbox):
            tries.append(sandbox.path)
            if len(tries) == 1:
                signal.raise_signal(signal.SIGALRM)

        tries = []
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, time_limit))
        box = self.sandbox()
        with contextlib.redirect_stderr(io.StringIO()):
            self.assertRaises(TimeoutError, box.build_once, slow_at_first)
        self.assertEqual(box.build_once(slow_at_first), tries[1])
        self.assertIs(signal.getsignal(signal.SIGALRM), time_limit)

    def test_a_function_that_exits_has_failed_and_is_not_run_again(self):
        def exits(sandbox):
            tries.append(sandbox.path)
            sys.exit(3)

        tries = []
        for _ in range(2):
            self.assertRaisesRegex(AssertionError, "SystemExit: 3", self.sandbox().build_once, exits)
        self.assertEqual(len(tries), 1)


class PytestPlugins(BuildCase):
    @needs_module("pytest_timeout")
    def test_a_build_that_one_tests_timeout_interrupted_is_tried_again_and_one_that_failed_is_not(self):
        printed = self.run_suite(
            """
import pytest, signal
tries = []

def slow_at_first(sandbox):
    tries.append("slow")
    if len(tries) <= 2:
        try:
            # The limit runs out here, however slow the machine is.
            sandbox.run(["sh", "-c", f"kill -ALRM {os.getpid()}; exec sleep 100"])
        finally:
            assert len(tries) == 1, "a clean-up that fails in turn"
    tool(sandbox)

def broken(sandbox):
    tries.append("broken")
    pytest.fail("Timeout >100.0s")

@pytest.mark.timeout(100, method="signal")
class TestIt(Case):
    isolation = Isolation(allow_signals=True)
    def test_a(self): self.build_once(slow_at_first)
    def test_b(self): self.build_once(slow_at_first)
    def test_c(self): self.run_command([self.build_once(slow_at_first) / "tool"], check=True)
    def test_d(self): self.build_once(broken)
    def test_e(self): self.build_once(broken)
    def test_f(self): assert tries == ["slow", "slow", "slow", "broken"]
""",
            *("pytest", "-p", "pytest_timeout", "-v", "--tb=short"),
            status=1,
        )
        self.assertEqual(re.findall(r"::test_(\w) PASSED", printed), ["c", "f"], printed)
        self.assertRegex(printed, r"Sandbox preserved at \S+/builds/slow-at-first-")

    # pytest-forked 1.7 can't pass on the reports of pytest 9.2, so there every forked test fails.
    @skip_unless(PYTEST8, "pytest 8 in the folder that PYTEST8_PATH names")
    @needs_module("pytest_forked")
    def test_a_forked_test_leaves_its_build_only_if_it_fails(self):
        printed = self.run_suite(
            """
import pytest
pytest_plugins = ["skyreach_testkit.pytest_plugin"]
def needed(sandbox): pass
RUNNER = os.getpid()

@pytest.mark.forked
class TestMixin(Case):
    def test_it(self): self.run_tool()

@pytest.mark.forked
def test_fixture(sandbox): assert sandbox.build_once(tool) and os.getpid() != RUNNER

@pytest.mark.forked
def test_after_the_block():
    with Sandbox() as own:
        path = own.build_once(tool)
    assert (path / "tool").exists()

@pytest.mark.forked
def test_fails(sandbox): assert not sandbox.build_once(needed)

def test_not_forked(sandbox):
    sandbox.build_once(tool)
    assert os._exit.__module__ == "posix"
""",
            *("pytest", "-p", "pytest_forked"),
            status=1,
            PYTHONPATH=f"{PYTEST8}:{CHECKOUT}",
        )
        self.assertIn("1 failed, 4 passed", printed)
        self.assertLeftSoon("fails", "needed")
