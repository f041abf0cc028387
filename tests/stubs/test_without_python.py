"""On Linux, a shell script prints a fixed reply by itself."""

import os
import sys
from unittest import mock

from skyreach_testkit import Isolation
from tests.process.running import BARE_PYTHON, needs_proc
from tests.support import PRIVATE, ScratchCase, can_mount, needs_program, sh


@needs_proc
class FixedReplies(ScratchCase):
    def stub_without_python(self, box):
        with mock.patch.object(sys, "executable", "/no/python"):
            return box.stub("tool")

    @needs_program("bash")
    def test_every_byte_of_a_call_and_its_reply_stays_text(self):
        box = self.sandbox()
        data = b"-%s\\n $(touch ran) `touch ran` :\x0012" + bytes(range(256)) + b" "
        tool = self.stub_without_python(box).on(stdout=data, stderr=data[::-1], exit_code=7)
        args = ["$(touch ran)", "a\nb", "", "\udcff", "-n", "%s"]
        env = {"code": "9", "out": "x", "IFS": "1", "app.mode": "a=b"}
        for shell in ([], ["bash", "--posix"]):
            for some in (args, []):
                result = box.run([*shell, tool.path, *some], env=env)
                self.assertEqual(
                    (result.stdout_bytes, result.stderr_bytes, result.exit_code), (data, data[::-1], 7)
                )
                self.assertEqual((tool.calls[-1].args, tool.calls[-1].cwd), (some, box.path))
                self.assertLessEqual(env.items(), tool.calls[-1].env.items())
        self.assertEqual(os.listdir(box.path), [])

    def test_beside_other_rules_under_strict_isolation_and_for_a_program_that_runs_already(self):
        box = self.sandbox(isolation=Isolation(deny_read=["/"]))
        with box.spawn(["sh"]) as shell:
            self.stub_without_python(box).on(passthrough=True).on("a", stdout="two\n").on(
                "a", stdout="one\n", times=1
            )
            shell.send_line("tool a; tool a; cat")
            shell.expect("one\ntwo\n")

    def test_the_real_program_meets_nothing_of_the_shell(self):
        box = self.sandbox()
        script = "exec 6</dev/null 7</dev/zero; exec ls -l /proc/self/fd/6 /proc/self/fd/7 /proc/self/fd/8"
        bare = ["env", "-i", f"PATH={os.environ['PATH']}", "LANG=C", "app.mode=1", "code=2"]
        real = [sh(box, script), box.run([*bare, "printenv"])]
        box.stub("ls").on(passthrough=True)
        stubbed = [sh(box, script), box.run([*bare, box.stub("printenv").on(passthrough=True).path])]
        for results in (real, stubbed):
            self.assertRegex(results[0].stdout, r"\A.*6 -> /dev/null\n.*7 -> /dev/zero\n\Z")
            self.assertNotEqual(results[0].exit_code, 0)
        self.assertEqual(stubbed[1].stdout, real[1].stdout)

    def test_a_working_directory_that_is_deleted_or_only_named_so(self):
        box = self.sandbox()
        tool = box.stub("tool").on(stdout="hi").on("handled", handler=lambda call: None)
        script = "mkdir 'a (deleted)' b; cd 'a (deleted)'; tool; cd ../b; rmdir ../b; tool; tool handled"
        self.assertEqual(sh(box, script).stdout, "hihi")
        self.assertEqual([call.cwd.name for call in tool.calls], ["a (deleted)", "b", "b"])

    def test_a_full_pipe_that_does_not_block_still_gets_the_reply(self):
        box = self.sandbox()
        box.stub("tool").on(stdout="reply")
        code = (
            "import os, subprocess, time; ours, theirs = os.pipe2(os.O_NONBLOCK); "
            "os.write(theirs, bytes(10**7)); tool = subprocess.Popen('tool', stdout=theirs); "
            "time.sleep(0.2); os.read(ours, 10**7); tool.wait(); print(os.read(ours, 99))"
        )
        self.assertEqual(box.run([*BARE_PYTHON, "-c", code], check=True).stdout, "b'reply'\n")

    @can_mount
    def test_a_caller_with_other_process_ids_is_answered_too(self):
        box = self.sandbox(isolation=None)
        tool = box.stub("tool").on(stdout="hi")
        for options in (["--pid", "--fork"], ["--pid", "--fork", "--mount-proc"], []):
            self.assertEqual(box.run([*PRIVATE, *options, "tool", "x"], timeout=30).stdout, "hi")
        self.assertEqual([call.args for call in tool.calls], [["x"]] * 3)
