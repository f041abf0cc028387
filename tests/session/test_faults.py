"""A full disk, the limit of open files, and Ctrl-C at a bad moment."""

import json
import subprocess
import textwrap

from tests.process.running import ProcessCase, needs_proc
from tests.support import PRIVATE, PYTHON, can_mount, program

ON_A_SMALL_DISK = program("faults/small_disk.py")
# In a process of its own, since the limit would starve the test runner.
FEW_FILES = program("faults/few_files.py")
INTERRUPTED = program("faults/interrupted.py")


@can_mount
class FullDisk(ProcessCase):
    def on_a_small_disk(self, code):
        script = self.write("full.py", ON_A_SMALL_DISK + textwrap.dedent(code))
        options = {"cwd": self.project, "env": self.environment(), "capture_output": True, "text": True}
        done = subprocess.run([*PRIVATE, PYTHON, script], **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_the_base_gets_its_ignore_file_once_there_is_room(self):
        done = self.on_a_small_disk(program("faults/full_at_the_opening.py"))
        self.assertRegex(done.stdout, r"No space left.*TEST_REPO_BASE.*\n/\*\n")

    def test_the_record_stays_whole_and_a_failed_test_lists_as_failed(self):
        done = self.on_a_small_disk(program("faults/full_while_recording.py"))
        [listed] = json.loads(done.stdout)
        self.assertEqual((listed["outcome"], listed["problem"]), ("failed", None))
        self.assertIn("The record of this sandbox could not be written", done.stderr)

    def test_show_says_when_the_log_has_a_gap(self):
        done = self.on_a_small_disk(program("faults/full_for_a_while.py"))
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
        done = self.python(self.write("few.py", FEW_FILES + textwrap.dedent(code)))
        self.assertEqual(done.returncode, 0, done.stderr)
        return done

    def test_the_stubs_answer_again_after_a_failed_accept(self):
        for call in ("tool", "tool 2>&-"):  # The second goes by way of Python and the socket.
            done = self.with_few_files(program("faults/stub_without_files.py", CALL=call))
            self.assertEqual(done.stdout, "answered answered \n")

    def test_a_start_that_fails_leaks_no_descriptor(self):
        done = self.with_few_files(program("faults/commands_at_each_limit.py"))
        self.assertGreater(int(done.stdout), 20)

    def test_a_sandbox_that_fails_at_any_step_leaks_no_descriptor(self):
        done = self.with_few_files(program("faults/sandbox_at_each_limit.py"))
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
