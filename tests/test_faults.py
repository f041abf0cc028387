"""A full disk, the limit of open files, and Ctrl-C at a bad moment."""

import json
import subprocess

from tests.process.running import ProcessCase, needs_proc
from tests.support import PRIVATE, PYTHON, can_mount

ON_A_SMALL_DISK = """
import contextlib, glob, json, os, subprocess, sys
from skyreach_testkit import Sandbox
from skyreach_testkit.cli import main

os.mkdir("disk")
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=256k", "none", "disk"], check=True)
os.environ["TEST_REPO_BASE"] = "disk/base"

def fill():
    with contextlib.suppress(OSError), open("disk/filler", "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))
"""
# In a process of its own, since the limit would starve the test runner.
FEW_FILES = """
import errno, os, resource, threading
from skyreach_testkit import Isolation, Layout, Sandbox

def open_files():
    return set(map(int, os.listdir("/proc/self/fd")))

def at_each_limit(action, rooms=100, after_each=lambda: None):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    failures = 0
    for room in range(rooms):
        if room - failures == 10:  # After so many successes there is room for every step.
            break
        resource.setrlimit(resource.RLIMIT_NOFILE, (len(open_files()) - 1 + room, limits[1]))
        try:
            action()
        except OSError as error:
            assert error.errno == errno.EMFILE, error
            failures += 1
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        after_each()
    return failures
"""
INTERRUPTED = """
import os, signal, sys, unittest
from skyreach_testkit import SandboxTestCase

class Daemon(SandboxTestCase):
    def test_it(self):
        file = f"{os.getcwd()}/out/{call}.pid"
        self.run_command(["sh", "-c", "setsid sleep 100 >&- 2>&- & echo $! > $0", file])
        self.addCleanup(sys.setprofile, count)
    isolation = None

def count(frame, event, _, calls=[0]):
    calls[0] += event == "call" and "skyreach_testkit" in frame.f_code.co_filename
    if calls[0] == int(call):
        sys.setprofile(None)
        print("pressed", flush=True)
        signal.raise_signal(signal.SIGINT)

# A forked child for each call, so that the kit is imported only once.
for call in sys.argv[1:]:
    if os.fork() == 0:
        for fd, stream in ((1, "stdout"), (2, "stderr")):
            os.dup2(os.open(f"out/{call}.{stream}", os.O_WRONLY | os.O_CREAT), fd)
        unittest.main(argv=["interrupted"])
    os.wait()
"""


@can_mount
class FullDisk(ProcessCase):
    def on_a_small_disk(self, code):
        script = self.write("full.py", ON_A_SMALL_DISK + self.write("part", code).read_text())
        options = {"cwd": self.project, "env": self.environment(), "capture_output": True, "text": True}
        done = subprocess.run([*PRIVATE, PYTHON, script], **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_the_base_gets_its_ignore_file_once_there_is_room(self):
        done = self.on_a_small_disk("""
            fill()
            try:
                Sandbox().__enter__()
            except OSError as error:
                print(error)
            os.unlink("disk/filler")
            with Sandbox():
                print(open("disk/base/.gitignore").read())
        """)
        self.assertRegex(done.stdout, r"No space left.*TEST_REPO_BASE.*\n/\*\n")

    def test_the_record_stays_whole_and_a_failed_test_lists_as_failed(self):
        done = self.on_a_small_disk("""
            with contextlib.suppress(AssertionError), Sandbox() as sandbox:
                sandbox.run(["echo", "first"])
                fill()
                for _ in range(5):
                    assert sandbox.run(["echo", "x" * 3000]).exit_code == 0
                    json.load(open(f"{sandbox.path}.kit/record.json"))
                raise AssertionError
            main(["list", "--json"])
        """)
        [listed] = json.loads(done.stdout)
        self.assertEqual((listed["outcome"], listed["problem"]), ("failed", None))
        self.assertIn("The record of this sandbox could not be written", done.stderr)

    def test_show_says_when_the_log_has_a_gap(self):
        done = self.on_a_small_disk("""
            with contextlib.suppress(AssertionError), Sandbox() as sandbox:
                sandbox.run(["true"])
                fill()
                sandbox.run(["echo", "x" * 9000])
                os.unlink("disk/filler")
                raise AssertionError
            main(["show"])
        """)
        self.assertRegex(done.stdout, "Some of this log may be missing.*No space left")

    def test_a_test_that_never_had_a_record_has_its_outcome_too(self):
        done = self.on_a_small_disk("""
            with contextlib.suppress(AssertionError), Sandbox() as sandbox:
                fill()
                raise AssertionError
            main(["show"])
        """)
        self.assertRegex(done.stdout, r"(?s)Outcome: failed.*the disk was full")


@needs_proc
class OpenFiles(ProcessCase):
    def with_few_files(self, code):
        done = self.python(self.write("few.py", FEW_FILES + self.write("part", code).read_text()))
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_the_stubs_answer_again_after_a_failed_accept(self):
        done = self.with_few_files("""
            import socket
            failed, real_accept = threading.Event(), socket.socket.accept
            def accept(listener):
                try:
                    return real_accept(listener)
                except OSError:
                    failed.set()
                    raise
            socket.socket.accept = accept
            # These fill the room under the limit. With a lower one, poll() would refuse the streams.
            fillers = [os.dup(1) for _ in range(8)]
            with Sandbox(timeout=20) as box:
                box.stub("tool").on(stdout="answered ")
                program = box.spawn(["sh", "-c", "read line; tool; tool"])
                limits = resource.getrlimit(resource.RLIMIT_NOFILE)
                resource.setrlimit(resource.RLIMIT_NOFILE, (len(fillers), limits[1]))
                program.send_line("go")
                assert failed.wait(20)
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
                print(program.wait().stdout)
        """)
        self.assertEqual(done.stdout, "answered answered \n")

    def test_a_start_that_fails_leaks_no_descriptor(self):
        done = self.with_few_files("""
            def none_leaked():
                assert open_files() == before, options

            failures = 0
            # To hide the fake home, the kit holds each of its neighbours open, and those come and go.
            with Sandbox(isolation=Isolation(deny_read=())) as box:
                for options in ({}, {"input": "x"}, {"tty": True}, {"tty": True, "input": "x"}):
                    box.run(["true"], **options)
                    before = open_files()
                    failures += at_each_limit(lambda: box.run(["true"], **options), 12, none_leaked)
            print(failures)
        """)
        self.assertGreater(int(done.stdout), 20)

    def test_a_sandbox_that_fails_at_any_step_leaks_no_descriptor(self):
        done = self.with_few_files("""
            def whole_test():
                with Sandbox(layout=Layout({"a/b": ""})) as box:
                    box.stub("tool").on()
                    box.spawn(["true"]).wait()
                    box.run(["true"], tty=True)
            whole_test()
            before = open_files()
            print(at_each_limit(whole_test))
            for thread in threading.enumerate()[1:]:
                thread.join(10)
            assert open_files() == before
        """)
        self.assertGreater(int(done.stdout), 10)
        self.assertNotIn("ResourceWarning", done.stderr)


@needs_proc
class CtrlC(ProcessCase):
    def test_at_any_call_of_the_teardown_it_leaves_no_daemon(self):
        out = self.project / "out"
        out.mkdir()
        # Each of the first calls, which lead up to the sandbox's end, and then a sample.
        calls = [str(call) for call in (*range(1, 20), *range(20, 400, 19))]
        done = self.python(self.write("interrupted.py", INTERRUPTED), *calls)
        daemons = self.pids(out)
        self.assertCountEqual(daemons, calls, done.stderr)
        self.assertEnded(daemons)
        pressed = 0
        for call in calls:
            was_pressed = "pressed" in (out / f"{call}.stdout").read_text()
            stderr = (out / f"{call}.stderr").read_text()
            self.assertEqual("KeyboardInterrupt" in stderr, was_pressed, f"call {call}: {stderr}")
            if was_pressed:
                pressed += 1
        self.assertGreater(pressed, 20)
