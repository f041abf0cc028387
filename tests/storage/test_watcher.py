"""However the test's process dies, its commands end, its sandboxes stay, and unused builds go."""

import contextlib
import functools
import glob
import os
import re
import signal
import subprocess
from pathlib import Path

from tests.builds.test_build_once import BuildCase
from tests.process.running import needs_proc
from tests.support import CHECKOUT, PYTHON, is_running, needs_landlock, needs_module, program

PRELUDE = program("storage/watched.py")
DOOMED = """
with Sandbox("doomed") as box:
    hang(box).wait()
"""


def watchers_of(pid):
    found = []
    for environ in Path("/proc").glob("[0-9]*/environ"):
        with contextlib.suppress(OSError):
            if f"\0WATCHER_OWNER={pid}\0".encode() in b"\0" + environ.read_bytes():
                found.append(int(environ.parent.name))
    return found


def is_python_asleep(pid):
    return (
        b"aftermath" in Path(f"/proc/{pid}/cmdline").read_bytes()
        and ") S " in Path(f"/proc/{pid}/stat").read_text()
    )


@needs_proc
class WatcherCase(BuildCase):
    def start(self, code, *args, **options):
        """Start a run in a process group of its own."""
        script = self.write("test_it.py", PRELUDE + code)
        options = {
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
            "stdin": subprocess.PIPE,
            **options,
        }
        run = subprocess.Popen(
            [PYTHON, *(args or [script])],
            cwd=self.project,
            env=self.environment(),
            start_new_session=True,
            # A suite that runs in the background, or under nohup, has these ignored.
            preexec_fn=lambda: [signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)],
            **options,
        )
        self.enter(run)
        self.addCleanup(run.kill)
        return run

    def commands(self, sandboxes=1):
        """Wait for the commands to start, and return their ids."""
        # Not Path.glob, which on Python 3.10 raises if the kit renames a folder meanwhile.
        files = functools.partial(glob.glob, f"{self.base}/*/doomed-*/pids")
        self.wait_until(lambda: len(files()) == sandboxes)
        return [int(pid) for file in files() for pid in Path(file).read_text().split()]

    def assertEndSoon(self, pids):
        self.wait_until(lambda: not any(map(is_running, pids)), lambda: list(filter(is_running, pids)))

    def assertClearedUp(self, run, pids):
        self.assertEndSoon(pids)
        self.assertLeftSoon("doomed", "used")
        self.assertEndSoon(watchers_of(run.pid))
        self.assertEqual(list(self.tmp.glob("srk-*")), [])
        self.assertIn("Outcome: killed", self.run_kit("show", "doomed", "--base", self.base).stdout)


class Deaths(WatcherCase):
    def check_signal(self, send, number):
        run = self.start(DOOMED)
        pids = self.commands()
        send(run.pid, number)
        self.assertEqual(run.wait(), -number)
        self.assertClearedUp(run, pids)

    def test_sigterm(self):
        self.check_signal(os.kill, signal.SIGTERM)

    def test_sigterm_to_the_process_group(self):
        self.check_signal(os.killpg, signal.SIGTERM)

    def test_sighup_to_the_process_group(self):
        self.check_signal(os.killpg, signal.SIGHUP)

    def test_sigkill_to_the_process_group(self):
        self.check_signal(os.killpg, signal.SIGKILL)

    def test_a_command_that_cleared_its_environment(self):
        run = self.start(program("storage/cleared_environment.py"))
        pids = self.commands()
        run.kill()
        self.assertClearedUp(run, pids)

    def test_one_that_cleared_it_before_its_id_was_known_and_not_a_stranger_with_other_pipes(self):
        run = self.start(program("storage/killed_at_the_start.py"))
        pids = self.commands()
        stranger = self.enter(
            subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env={})
        )
        run.kill()
        self.assertClearedUp(run, pids)
        self.assertIsNone(stranger.poll())

    def test_not_an_older_server_that_writes_to_the_commands_pipe(self):
        address = str(self.tmp / "server")
        serve = [PYTHON, "-c", program("storage/pipe_server.py"), address]
        server = self.enter(subprocess.Popen(serve, stdout=subprocess.PIPE, start_new_session=True))
        self.addCleanup(server.kill)
        server.stdout.readline()
        run = self.start(program("storage/pipe_client.py", ADDRESS=address))
        pids = self.commands()
        run.kill()
        self.assertEndSoon([*pids, *watchers_of(run.pid)])
        self.assertIsNone(server.poll())

    def test_a_child_that_cleared_its_environment_and_outlived_its_command(self):
        run = self.start(program("storage/untraceable_orphan.py"))
        pids = self.commands()
        run.kill()
        self.assertClearedUp(run, pids)

    def test_the_base_has_been_removed(self):
        run = self.start(DOOMED)
        pids = self.commands()
        self.base.rename(self.scratch / "elsewhere")
        run.kill()
        self.assertEndSoon(pids)

    def test_os_exit_in_a_base_whose_name_means_something_to_a_shell(self):
        self.base = self.scratch / "a \"b\" '$(c)' \\n*\né"
        code = f"with Sandbox('doomed', base={str(self.base)!r}) as box: hang(box); os._exit(1)"
        run = self.start(code)
        self.assertClearedUp(run, self.commands())

    @needs_module("pytest_timeout")
    def test_the_thread_method_of_pytest_timeout(self):
        code = program("storage/timed_out.py")
        run = self.start(code, "-m", "pytest", "-p", "pytest_timeout", "--timeout-method=thread")
        self.assertIn(b"Timeout", run.communicate()[0])
        self.assertClearedUp(run, self.commands())

    @needs_module("unittest_parallel")
    def test_ctrl_c_under_unittest_parallel(self):
        code = """
class Two(SandboxTestCase):
    def test_a(self):
        with Sandbox("doomed") as box: hang(box).wait()
    def test_b(self): self.test_a()
"""
        run = self.start(code, "-m", "unittest_parallel", "-j", "2", "--level", "test")
        pids = self.commands(2)
        os.killpg(run.pid, signal.SIGINT)
        run.communicate()
        self.assertEndSoon(pids)
        self.assertLeftSoon("a", "b", "doomed", "doomed", "used")

    def test_pools_that_are_terminated_end_and_leave_no_build(self):
        run = self.start(program("storage/pool.py"))
        self.assertEqual(run.stdout.readline(), b"done\n")
        self.assertLeftSoon()

    def test_a_forked_child_that_lives_on_hides_neither_the_death_nor_the_unused_build(self):
        run = self.start(program("storage/forked_child_stays.py"))
        self.assertClearedUp(run, self.commands())
        self.assertEqual(run.communicate(b"still here\n")[0].splitlines()[-1], b"still here")

    def test_the_death_of_a_forked_child_ends_only_its_own_commands(self):
        run = self.start(program("storage/forked_child_dies.py"))
        self.assertEndSoon([*self.commands(), *watchers_of(int(run.stdout.readline()))])
        self.assertEqual((run.communicate(b"\n")[0], run.returncode), (b"", 0))

    def test_subprocess_and_the_environment_are_mocked_when_the_watcher_starts(self):
        run = self.start(
            """
with mock.patch("subprocess.Popen") as popen, mock.patch.dict(os.environ, clear=True), Sandbox() as box:
    box.build_once(unused)
    assert not popen.called
"""
            + DOOMED
        )
        pids = self.commands()
        run.kill()
        self.assertClearedUp(run, pids)

    def test_another_runs_commands_and_builds_are_left_alone(self):
        other = self.sandbox("other")
        build = other.build_once(lambda sandbox: None)
        cat = other.spawn(["cat"])
        run = self.start(DOOMED)
        pids = self.commands()
        run.kill()
        self.assertEndSoon([*pids, *watchers_of(run.pid)])
        cat.send_line("alive")
        cat.expect("alive")
        self.assertTrue(build.exists())


class AsAGuest(WatcherCase):
    def test_it_is_no_child_holds_no_stream_and_is_gone_after_an_orderly_exit(self):
        code = program("storage/no_children.py")
        with open(self.scratch / "extra", "w") as extra:
            run = self.start(code, pass_fds=[extra.fileno()])
        self.assertEqual(run.stdout.readline(), b"no children\n")
        [watcher] = watchers_of(run.pid)
        held = {os.readlink(fd) for fd in Path(f"/proc/{watcher}/fd").iterdir()}
        streams = {os.readlink(f"/proc/{run.pid}/fd/{fd}") for fd in range(3)}
        self.assertEqual(held & {*streams, extra.name}, set())
        self.assertEqual(os.readlink(f"/proc/{watcher}/cwd"), "/")
        # A thread gives up new privileges before it restricts itself, and its children inherit that.
        flags = [
            re.findall("NoNewPrivs.*", Path(f"/proc/{pid}/status").read_text()) for pid in (watcher, "self")
        ]
        self.assertEqual(*flags)
        self.assertEqual(run.communicate(b"\n")[0], b"")
        self.assertEqual((watchers_of(run.pid), self.left()), ([], []))

    def test_closing_its_pipe_ends_nothing_while_the_process_lives(self):
        run = self.start(program("storage/closed_pipes.py"))
        pids = self.commands()
        # Once it sleeps in Python, it has looked at the process.
        self.wait_until(lambda: any(map(is_python_asleep, watchers_of(run.pid))))
        self.assertTrue(all(map(is_running, pids)))
        run.kill()
        self.assertClearedUp(run, pids)

    def test_a_watcher_that_was_ended_fails_no_test_and_is_replaced(self):
        run = self.start("with Sandbox() as box: box.run(['true']); print(flush=True); input()\n" + DOOMED)
        run.stdout.readline()
        [watcher] = watchers_of(run.pid)
        os.kill(watcher, signal.SIGKILL)
        self.assertEndSoon([watcher])
        run.stdin.write(b"\n")
        run.stdin.flush()
        pids = self.commands()
        run.kill()
        self.assertClearedUp(run, pids)

    @needs_landlock
    def test_a_suite_inside_a_sandbox_leaves_it_no_process_and_its_death_spares_the_outer_commands(self):
        outer = self.sandbox("outer", env={"PYTHONPATH": CHECKOUT})
        cat = outer.spawn(["cat"])
        outer.write("pyproject.toml", "")
        outer.write("ok.py", PRELUDE + "with Sandbox() as box: box.run(['true'])\nprint(os.getpid())")
        self.assertEqual(watchers_of(int(outer.run([PYTHON, "ok.py"], check=True).stdout)), [])

        self.base = outer.path / "base"
        outer.write("test_it.py", PRELUDE + DOOMED)
        run = outer.spawn([PYTHON, "test_it.py"], env={"TEST_REPO_BASE": self.base})
        pids = self.commands()
        run.send_signal(signal.SIGKILL)
        self.assertEqual(run.wait().exit_code, -signal.SIGKILL)
        self.assertEndSoon(pids)
        self.assertLeftSoon("doomed", "used")
        cat.send_line("alive")
        cat.expect("alive")
