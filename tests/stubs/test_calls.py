import os
import signal
import socket
import sys
import threading
import time
from collections import Counter
from unittest import mock

from skyreach_testkit import Isolation
from tests.support import PYTHON, ScratchCase, needs_landlock, needs_program, sh


class StubCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()
        self.tool = self.box.stub("tool")


class Executable(StubCase):
    def test_it_is_first_on_the_childs_path_and_leaves_the_repo_empty(self):
        before = os.environ["PATH"]
        self.box.stub("ls").on(stdout="stubbed")
        self.assertEqual(sh(self.box, "ls").stdout, "stubbed")
        self.assertEqual(sh(self.box, "command -v tool").stdout, f"{self.tool.path}\n")
        self.assertEqual((os.listdir(self.box.path), os.environ["PATH"]), ([], before))

    def test_it_is_found_whatever_path_the_test_sets(self):
        self.tool.on(stdout="hi")
        for path in ("/bin", None):
            self.assertEqual(sh(self.box, "tool", env={"PATH": path}).stdout, "hi")
        self.assertEqual(sh(self.box, f"env -i {self.tool.path}").stdout, "hi")

    @needs_program("git")
    def test_its_name_serves_as_the_editor_in_a_checkout_whose_path_has_a_space(self):
        project = self.write("my app/pyproject.toml", "").parent
        box = self.sandbox(project_root=project, init_git=True)
        editor = box.stub("editor").on(handler=lambda call: box.write(call.args[0], "Edited") and None)
        self.assertIn(" ", str(editor.path))
        box.run(["git", "commit", "--allow-empty"], env={"EDITOR": "editor"}, check=True)
        self.assertEqual(box.git("log", "-1", "--format=%s").strip(), "Edited")

    def test_python_can_call_it(self):
        self.tool.on(stdout="hi")
        code = "import subprocess; subprocess.run(['tool'])"
        self.assertEqual(self.box.run([PYTHON, "-IS", "-c", code]).stdout, "hi")

    @needs_program("node")
    def test_node_can_pipe_large_data_through_it(self):
        self.tool.on(stdout="y" * 500_000, read_stdin=True)
        code = "process.stdin; process.stdout; child_process.spawnSync('tool', {stdio: 'inherit'})"
        self.assertEqual(self.box.run(["node", "-e", code], input="x" * 500_000).stdout, "y" * 500_000)
        self.assertEqual(self.tool.calls[0].stdin, "x" * 500_000)

    @needs_landlock
    def test_it_works_under_the_strictest_isolation(self):
        box = self.sandbox(isolation=Isolation(deny_read=["/"], allow_tcp=False, required=True))
        box.run(["true"])
        box.stub("late").on(stdout="hi")
        self.assertEqual(box.run(["sh", "-c", "late"]).stdout, "hi")

    def test_it_works_when_the_interpreters_path_cannot_stand_on_a_hashbang_line(self):
        for number, name in enumerate(["with space's", "x" * 250, "語" * 80]):
            python = self.project / name
            python.symlink_to(os.path.realpath(PYTHON))
            with self.subTest(name), mock.patch.object(sys, "executable", str(python)):
                self.box.stub(f"t{number}").on("a b", stdout="hi")
                self.assertEqual(sh(self.box, f"t{number} 'a b'").stdout, "hi")

    def test_it_can_run_at_once_although_a_starting_process_had_a_copy_of_its_descriptor(self):
        def write_and_share(fd, data, write=os.write):
            threading.Timer(0.2, os.close, [os.dup(fd)]).start()
            return write(fd, data)

        with mock.patch("os.write", write_and_share):
            self.box.stub("fresh").on(stdout="hi")
        self.assertEqual(self.box.run(["fresh"]).stdout, "hi")

    def test_sandboxes_do_not_share_stubs(self):
        self.assertEqual(self.sandbox().run(["sh", "-c", "tool"]).exit_code, 127)
        self.assertEqual(self.tool.calls, [])

    def test_a_default_socket_timeout_does_not_stop_it(self):
        self.addCleanup(socket.setdefaulttimeout, socket.getdefaulttimeout())
        socket.setdefaulttimeout(0.001)
        box = self.sandbox()
        box.stub("tool").on(stdout="hi", read_stdin=True)
        self.assertEqual(box.run(["sh", "-c", "sleep 0.1 | tool"], timeout=10).stdout, "hi")

    def test_closed_streams_do_not_change_its_exit_code(self):
        self.tool.on(stdout="out", stderr="err", exit_code=3, read_stdin=True)
        for closing in ("<&-", ">&-", "2>&-"):
            with self.subTest(closing):
                self.assertEqual(sh(self.box, f"tool {closing}", timeout=10).exit_code, 3)

    def test_ctrl_c_ends_it_without_a_traceback(self):
        release = threading.Event()
        self.addCleanup(release.set)
        self.tool.on(handler=lambda _: release.wait() and None)
        with self.box.spawn(["tool"]) as process:
            self.tool.wait_for_calls(1)
            process.send_signal(signal.SIGINT)
            result = process.wait()
        self.assertEqual((result.exit_code, result.stderr), (-signal.SIGINT, ""))


class Calls(StubCase):
    def test_every_call_is_recorded_in_order(self):
        self.tool.on()
        sh(self.box, "tool one; mkdir sub; cd sub; WORD=hunter2 tool two 2")
        first, second = self.tool.calls
        self.assertEqual((first.args, first.cwd, first.stdin), (["one"], self.box.path, None))
        self.assertEqual((second.args, second.cwd), (["two", "2"], self.box.path / "sub"))
        self.assertEqual((first.env.get("WORD"), second.env["WORD"]), (None, "hunter2"))
        self.assertNotIn("hunter2", repr(second))

    def test_arguments_and_replies_keep_every_byte(self):
        args = ["a b", "", "line\nbreak", "'\"$x", "語", "\udcff\udcfe", "-c"]
        self.tool.on(*args, stdout=b"\xff\0 \r\n", stderr="語 \udcff\n")
        for locale in ("C.UTF-8", "C"):
            result = self.box.run(["tool", *args], env={"LC_ALL": locale})
            self.assertEqual(self.tool.calls[-1].args, args)
            self.assertEqual(result.stdout_bytes, b"\xff\0 \r\n")
            self.assertEqual(result.stderr_bytes, "語 ".encode() + b"\xff\n")

    def test_stdin_is_left_alone_unless_asked_for(self):
        self.tool.on().on("read", read_stdin=True)
        self.assertEqual(sh(self.box, "tool; cat", input="text").stdout, "text")
        self.assertEqual(sh(self.box, "tool read; cat", input=b"a\r\n\xff").stdout, "")
        self.assertEqual([call.stdin for call in self.tool.calls], [None, "a\r\n\udcff"])

    def test_a_call_that_is_killed_while_reading_is_recorded(self):
        self.tool.on(read_stdin=True)
        with self.box.spawn(["tool", "x"]):
            deadline = time.monotonic() + 30
            while not self.tool._rules[0].used and time.monotonic() < deadline:
                time.sleep(0.005)
        self.assertEqual(self.tool.wait_for_calls(1, timeout=10)[0].args, ["x"])

    def test_a_call_from_a_deleted_folder_is_recorded(self):
        self.tool.on()
        sh(self.box, "mkdir gone; cd gone; rmdir ../gone; tool", check=True)
        self.assertEqual(self.tool.calls[0].cwd, self.box.path / "gone")

    def test_fifty_calls_at_once_are_whole_and_use_limited_rules_exactly(self):
        self.tool.on(stdout="a\n", times=7).on(stdout="b\n", times=13).on(stdout="z\n")
        long = "x" * 20_000
        result = sh(self.box, f"for n in $(seq 50); do tool $n {long} & done; wait", timeout=120)
        self.assertEqual(Counter(result.stdout.split()), {"a": 7, "b": 13, "z": 30})
        self.assertCountEqual([call.args for call in self.tool.calls], [[str(n), long] for n in range(1, 51)])

    def test_waiting_catches_a_detached_launch(self):
        self.tool.on()
        os.mkfifo(self.box.path / "go")
        sh(self.box, "(read line <go; tool later) >/dev/null 2>&1 &")
        self.assertEqual(self.tool.calls, [])
        (self.box.path / "go").write_text("\n")
        self.assertEqual([call.args for call in self.tool.wait_for_calls(1)], [["later"]])

    def test_waiting_in_vain_lists_the_calls_that_came(self):
        self.tool.on()
        sh(self.box, "tool 'a b'")
        with self.assertRaisesRegex(AssertionError, "2 calls .* within 0.01 s, got 1:\n  tool 'a b'"):
            self.tool.wait_for_calls(2, timeout=0.01)


class Passthrough(StubCase):
    @needs_program("git")
    def test_a_real_git_in_which_only_ls_tree_fails(self):
        box = self.sandbox(init_git=True)
        git = box.stub("git").on(passthrough=True).on("ls-tree", stderr="broken", exit_code=128)
        result = box.run(["sh", "-c", "git branch --show-current; git ls-tree HEAD"])
        self.assertEqual((result.stdout, result.stderr, result.exit_code), ("main\n", "broken", 128))
        self.assertEqual([call.args[0] for call in git.calls], ["branch", "ls-tree"])

    @needs_program("git")
    def test_the_kits_own_git_never_meets_a_stub(self):
        box = self.sandbox(init_git=True)
        git = box.stub("git")
        self.assertEqual(box.commit(), box.git("rev-parse", "HEAD").strip())
        self.assertEqual(git.calls, [])

    def test_the_real_program_gets_stdin_whether_or_not_it_was_recorded(self):
        cat = self.box.stub("cat").on(passthrough=True).on("-", passthrough=True, read_stdin=True)
        for args, text in [([], "plain"), (["-"], "x" * 300_000), (["-"], "")]:
            self.assertEqual(self.box.run(["cat", *args], input=text).stdout, text)
        self.assertEqual([call.stdin for call in cat.calls], [None, "x" * 300_000, ""])

    def test_the_real_program_gets_the_callers_environment_and_signals(self):
        self.box.stub("printenv").on(passthrough=True)
        self.box.stub("yes").on(passthrough=True)
        result = sh(self.box, "printenv LC_CTYPE; yes | head -n 1", env={"LC_ALL": None, "LANG": "C"})
        self.assertEqual((result.stdout, result.stderr), ("y\n", ""))

    def test_the_real_program_may_be_one_of_the_projects_tools(self):
        self.write("node_modules/.bin/tool", "#!/bin/sh\necho real; exit 4\n")
        self.tool.on(passthrough=True)
        result = self.box.run(["tool"])
        self.assertEqual((result.stdout, result.exit_code), ("real\n", 4))
