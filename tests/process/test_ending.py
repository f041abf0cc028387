import os
import signal
import subprocess
import threading
import unittest
from unittest import mock

from skyreach_testkit import CommandTimeout
from skyreach_testkit.system import procfs
from skyreach_testkit.system.posix import processes
from skyreach_testkit.system.procfs import ProcessKey
from tests.process.running import (
    BARE_PYTHON,
    TRACEABLE_ORPHANS,
    ProcessCase,
    in_background,
    needs_proc,
    sh,
)
from tests.support import PRIVATE, PYTHON, can_mount, is_running, needs_program, program


@needs_proc
@needs_program("setsid")
class BackgroundProcesses(ProcessCase):
    def test_a_command_returns_although_its_background_process_holds_its_output(self):
        sandbox = self.sandbox()
        result = sh(sandbox, in_background("plain") + "echo started; exit 3")
        self.assertEqual((result.exit_code, result.stdout), (3, "started\n"))
        self.assertRunning(self.pids(sandbox.path))

    def test_a_daemon_can_write_freely_and_answer_the_next_command(self):
        daemon = (
            "read word < ask; seq 100000; seq 100000 >&2; echo served; echo got $word > answer; sleep 100"
        )

        def start_and_query(sandbox):
            sh(sandbox, f"mkfifo ask answer; ({daemon}) &", check=True)
            self.assertEqual(sh(sandbox, "echo ping > ask; cat answer").stdout, "got ping\n")

        report = self.report_of_failure(start_and_query)
        self.assertRegex(report, r"(?s)\[later stdout of sh -c 'mkfifo.*\n100000\nserved\n\[later stderr of")
        self.assertLess(len(report), 5000)

    def test_a_child_that_dies_with_its_parent_survives_other_commands_and_new_rules(self):
        sandbox = self.sandbox()
        code = "import ctypes; ctypes.CDLL(None).prctl(1, 9); print('armed', flush=True); print(input())"
        with sandbox.spawn([*BARE_PYTHON, "-c", code]) as process:
            process.expect("armed")
            self.write(self.home / "new-file", "")
            sandbox.run(["true"], check=True)
            process.send_line("alive")
            self.assertEqual(process.wait().stdout, "armed\nalive\n")


@needs_proc
@needs_program("setsid")
class EndOfTheTest(ProcessCase):
    def start_all(self, sandbox):
        sh(sandbox, in_background(*TRACEABLE_ORPHANS), check=True)
        self.started = {**self.pids(sandbox.path), "spawned": sandbox.spawn(["sleep", "100"]).pid}
        self.assertRunning(self.started)

    def test_everything_is_ended_before_anything_is_deleted(self):
        running_at_removal = []

        def rmdir(*args, real=os.rmdir, **options):
            running_at_removal.extend(name for name, pid in self.started.items() if is_running(pid))
            return real(*args, **options)

        with mock.patch("os.rmdir", side_effect=rmdir) as removing, self.new_sandbox() as sandbox:
            self.start_all(sandbox)
        self.assertEqual((removing.called, running_at_removal), (True, []))
        self.assertEqual(self.kept(), [])

    def test_a_failed_test_ends_everything_and_names_it_in_the_report_and_the_log(self):
        report = self.report_of_failure(self.start_all)
        self.assertEnded(self.started)
        [log] = self.base.glob("*/*.kit/commands.log")
        for text in (report, log.read_text()):
            self.assertIn("[ended with the test after", text)
            for pid in self.started.values():
                self.assertRegex(text, rf"\[ended process {pid}: .*sleep")

    def test_no_thread_descriptor_or_link_stays(self):
        def holdings():
            return len(os.listdir("/proc/self/fd")), set(threading.enumerate()), os.listdir(self.tmp)

        with self.new_sandbox() as sandbox:
            sandbox.run(["true"])
        descriptors, threads, links = holdings()
        with self.new_sandbox() as sandbox:
            sh(sandbox, "sleep 100 &", input="unread")
            sandbox.spawn(["sleep", "100"])
            broken = sandbox.write("broken", "#!/no/such/interpreter\n")
            for start in (sandbox.run, sandbox.spawn):
                with self.assertRaisesRegex(FileNotFoundError, "interpreter"):
                    start([broken])
        self.wait_until(lambda: holdings()[1] <= threads)
        self.assertLessEqual(holdings()[0], descriptors)
        self.assertEqual(holdings()[2], links)

    def test_a_command_that_another_thread_waits_for_is_ended(self):
        results = []
        with self.new_sandbox() as sandbox:
            thread = threading.Thread(target=lambda: results.append(sh(sandbox, "touch up; exec sleep 100")))
            thread.start()
            self.wait_until((sandbox.path / "up").exists)
        thread.join()
        self.assertEqual(results[0].exit_code, -signal.SIGTERM)

    def test_a_command_that_got_no_thread_is_not_waited_for(self):
        def fail_to_start(sandbox):
            no_thread = mock.patch.object(threading.Thread, "start", side_effect=RuntimeError("no thread"))
            with no_thread, self.assertRaisesRegex(RuntimeError, "no thread"):
                sandbox.run(["true"])

        self.assertNotIn("still running", self.report_of_failure(fail_to_start))

    def test_an_orphan_with_no_environment_is_known_by_its_session_alone(self):
        orphan = in_background("orphan_with_no_environment")
        for name, script in [
            ("the command's", orphan),
            ("a daemon's", 'setsid sh -c "$1" & until [ -e up ]; do sleep 0.01; done'),
        ]:
            with self.subTest(name):
                with self.new_sandbox(isolation=None) as sandbox:
                    sh(sandbox, script, orphan + "touch up; exec sleep 100")
                    pids = self.pids(sandbox.path)
                self.assertEnded(pids)

    @can_mount
    @unittest.skipUnless(os.path.exists("/proc/sys/kernel/ns_last_pid"), "needs to choose the next id")
    def test_a_daemon_is_found_although_the_ids_have_wrapped_around(self):
        own_ids = (*PRIVATE, "--pid", "--fork", "--mount-proc")
        self.assertScriptPasses(program("process/wrapped_ids.py"), *own_ids)

    def test_a_process_that_cannot_be_ended_is_reported_as_such(self):
        def leave_one(sandbox):
            sh(sandbox, in_background("plain"))
            self.started = self.pids(sandbox.path)

        with (
            mock.patch.object(processes, "_PATIENCE", 0.5),
            mock.patch("os.kill", side_effect=PermissionError),
        ):
            report = self.report_of_failure(leave_one)
        self.assertIn(f"[could not end process {self.started['plain']}: ", report)

    def test_without_isolation_an_orphan_that_left_both_its_session_and_its_environment_escapes(self):
        with self.new_sandbox(isolation=None) as sandbox:
            sh(sandbox, in_background("own_session_with_no_environment"))
            pids = self.pids(sandbox.path)
        self.assertRunning(pids)


@needs_proc
@needs_program("setsid")
class Bystanders(ProcessCase):
    def test_only_the_sandboxs_own_processes_are_signalled(self):
        older = self.bystander()
        with mock.patch("os.kill", wraps=os.kill) as kill, self.new_sandbox() as sandbox:
            [marker] = [line for line in sandbox.run(["env"]).stdout.splitlines() if self.is_new_marker(line)]
            name = marker.partition("=")[0]
            lookalikes = {"COPY": marker, f"X{name}": "1", f"{name}X": "1", "REPO_ROOT": str(sandbox.path)}
            others = [
                older,
                self.bystander(cwd=sandbox.path),
                self.bystander(env={**os.environ, **lookalikes}, start_new_session=True),
            ]
            sh(sandbox, in_background("plain", "own_session"))
            own = self.pids(sandbox.path)
            own["timed"] = (process := sandbox.spawn(["sleep", "100"])).pid
            with self.assertRaises(CommandTimeout):
                process.wait(0)
        self.assertEqual({call.args[0] for call in kill.call_args_list}, set(own.values()))
        self.assertEqual([other.poll() for other in others], [None] * 3)

    def is_new_marker(self, line):
        return line.startswith("SKYREACH_SANDBOX_") and line.partition("=")[0] not in os.environ

    def test_two_sandboxes_end_only_their_own(self):
        self.enter(mock.patch.object(processes, "_GRACE", 0.02))
        with self.new_sandbox("same", isolation=None) as staying:
            with self.new_sandbox("same") as leaving:
                for sandbox in (leaving, staying):
                    sh(sandbox, in_background(*TRACEABLE_ORPHANS))
                left, stayed = self.pids(leaving.path), self.pids(staying.path)
            self.assertEnded(left)
            self.assertRunning(stayed)
        self.assertEnded(stayed)

    def test_an_outside_server_is_spared_when_it_runs_a_job_in_a_commands_environment(self):
        serve = "read marker; env \"$marker\" sh -c 'echo $$; exec sleep 100'; echo survived; read end"
        for own_session in (False, True):
            with self.subTest(own_session=own_session):
                server = self.bystander(
                    ["sh", "-c", serve],
                    **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
                    text=True,
                    start_new_session=own_session,
                )
                with self.new_sandbox() as sandbox:
                    [marker] = filter(self.is_new_marker, sandbox.run(["env"]).stdout.splitlines())
                    print(marker, file=server.stdin, flush=True)
                    pids = {"job": int(server.stdout.readline())}
                self.assertEnded(pids)
                self.assertEqual(server.stdout.readline(), "survived\n")

    def test_a_thread_is_not_taken_for_a_process(self):
        before = procfs.Moment()
        waiting = threading.Event()
        thread = threading.Thread(target=waiting.wait)
        thread.start()
        self.addCleanup(waiting.set)
        child = self.bystander()
        found = {status.key.pid for status in before.younger()}
        self.assertEqual(found & {child.pid, thread.native_id}, {child.pid})

    def test_a_reused_process_id_is_not_signalled(self):
        other = self.bystander()
        earlier_holder = ProcessKey(other.pid, started=1)
        self.assertEqual(processes.end_processes("NO_PROCESS_HAS_THIS=", [earlier_holder]), [])
        with mock.patch("os.kill") as kill:
            processes._send(earlier_holder, signal.SIGTERM)
        kill.assert_not_called()
        self.assertIsNone(other.poll())


@needs_proc
@needs_program("setsid")
class ControlC(ProcessCase):
    def test_it_ends_everything_names_it_and_stops_the_suite(self):
        for name in ("command", "spawned"):
            with self.subTest(name):
                self.write(
                    f"test_{name}.py",
                    program(
                        "process/slow_suite.py",
                        FIRST=in_background("own_session"),
                        KIND=name,
                        LAST=in_background("deaf") + "echo $$ > main.pid; touch up; exec sleep 100",
                    ),
                )
                suite = self.bystander(
                    [PYTHON, "-m", "unittest", f"test_{name}"],
                    cwd=self.project,
                    env=self.environment(),
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                )
                self.wait_until(lambda name=name: any(self.base.glob(f"{name}/*/up")))
                repo = next(self.base.glob(f"{name}/*/up")).parent
                pids = self.pids(repo)
                suite.send_signal(signal.SIGINT)
                output = suite.communicate(timeout=60)[0]
                self.assertEnded(pids)
                self.assertIn("KeyboardInterrupt", output)
                self.assertNotIn("carried on", output)
                self.assertIn(f"Sandbox preserved at {repo}/", output)
                for pid in pids.values():
                    self.assertIn(f"[ended process {pid}: ", output)

    def test_the_interrupted_command_is_ended_even_if_the_test_carries_on(self):
        sandbox = self.sandbox()

        def interrupt():
            self.wait_until((sandbox.path / "plain.pid").exists)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        if threading.current_thread() is not threading.main_thread():
            self.skipTest("only the main thread is interrupted")
        thread = threading.Thread(target=interrupt)
        with self.assertRaises(KeyboardInterrupt):
            thread.start()
            sh(sandbox, in_background("plain") + "wait")
        thread.join()
        self.assertEnded(self.pids(sandbox.path))
        self.assertEqual(sh(sandbox, "echo next").stdout, "next\n")
