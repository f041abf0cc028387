import http.client
import re
import signal
import time

from skyreach_testkit import CommandTimeout, Isolation, OutputLimitExceeded, SandboxWarning
from tests.support import PYTHON, ScratchCase, is_running, needs_landlock, needs_program, sh_args


class ConversationCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox(env={"COVERAGE_*": None}, timeout=30)

    def spawn_sh(self, script, **options):
        return self.enter(self.box.spawn(sh_args(script), **options))


class RealPrograms(ConversationCase):
    def test_pythons_repl_prompts_on_stderr_and_answers_on_stdout(self):
        with self.box.spawn([PYTHON, "-i", "-q"]) as repl:
            repl.expect(">>> ")
            repl.send_line("6 * 7")
            self.assertEqual(repl.expect(re.compile(r"(\d+)\n"))[1], "42")
            repl.expect(">>> ")
            repl.send_line("raise SystemExit(3)")
            result = repl.wait()
        self.assertEqual((result.exit_code, result.stdout), (3, "42\n"))

    @needs_program("sqlite3")
    def test_a_second_sqlite_contends_for_the_lock(self):
        insert = ["sqlite3", "db", "insert into t values (1)"]
        with self.box.spawn(["sqlite3", "-interactive", "db"]) as holder:
            holder.send_line("create table t (x); begin exclusive; select 6 * 7;")
            holder.expect("42")
            self.assertIn("locked", self.box.run(insert).stderr)
        self.assertEqual(self.box.run(insert).exit_code, 0)

    @needs_program("git")
    def test_git_add_p_stages_only_what_was_accepted(self):
        for text in ("old\n", "new\n"):
            self.box.git("init")
            self.box.commit()
            self.box.write("a", text), self.box.write("b", text)
        with self.box.spawn(["git", "add", "-p"], tty=True) as git:
            for answer in "ny":
                git.expect(re.compile(r"Stage this hunk \[.*\]\? "))
                git.send_line(answer)
            self.assertEqual(git.wait().exit_code, 0)
        self.assertEqual(self.box.git("status", "--short"), " M a\nM  b\n")

    def test_a_web_server_serves_until_ctrl_c(self):
        self.box.write("page.txt", "hello")
        with self.box.spawn([PYTHON, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1"]) as server:
            port = int(server.expect(re.compile(r"port (\d+) "))[1])
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
            self.addCleanup(connection.close)
            connection.request("GET", "/page.txt")
            self.assertEqual(connection.getresponse().read(), b"hello")
            server.expect("GET /page.txt")
            server.send_signal(signal.SIGINT)
            self.assertEqual(server.wait().exit_code, 0)


class Expecting(ConversationCase):
    def test_a_match_may_span_chunks_even_inside_a_character(self):
        # The pauses let each piece arrive by itself while expect is waiting.
        process = self.spawn_sh(
            r"printf 'xx ca'; sleep .05; printf 'f\303'; sleep .05; printf '\251!'; read x"
        )
        self.assertEqual(process.expect("café!")[0], "café!")

    def test_it_consumes_only_up_to_the_match_on_that_stream(self):
        process = self.spawn_sh("echo 1 2 3; echo warning >&2")
        process.wait()
        process.expect("warning")
        process.expect("2")
        self.assertEqual(process.expect(re.compile(r"\d"))[0], "3")
        with self.assertRaises(AssertionError):
            process.expect("1")

    def test_text_is_literal_and_bad_bytes_are_escaped(self):
        process = self.spawn_sh(r"printf 'ab a. \377'")
        self.assertEqual(process.expect("a.").start(), 3)
        process.expect(r"\xff")

    def test_a_timeout_says_what_it_wanted_and_saw_and_the_talk_can_go_on(self):
        process = self.spawn_sh("echo ready set; cat")
        process.expect("ready")
        with self.assertRaises(CommandTimeout) as caught:
            process.expect("go", timeout=0.02)
        self.assertRegex(str(caught.exception), r"(?s)0.02 s waiting for 'go'.*' set\\n'.*still running")
        self.assertEqual(caught.exception.result.stdout, "ready set\n")
        process.send("go")
        process.expect("go")

    def test_spawns_timeout_is_the_default_for_each_wait_not_a_lifetime(self):
        process = self.spawn_sh("cat", timeout=0.02)
        with self.assertRaisesRegex(CommandTimeout, "Nothing was printed"):
            process.expect("x")
        process.close_stdin()
        self.assertEqual(process.wait(timeout=None).exit_code, 0)

    def test_an_early_exit_fails_at_once_although_a_child_holds_the_pipe(self):
        began = time.monotonic()
        with self.assertRaisesRegex(AssertionError, r"(?s)exited while .*'ready'.*oops.*\[exit 3 "):
            self.spawn_sh("sleep 100 & echo oops >&2; exit 3").expect("ready", timeout=60)
        self.assertLess(time.monotonic() - began, 30)

    def test_empty_text_is_warned_of(self):
        process = self.spawn_sh("cat")
        for wanted in ("", re.compile("")):
            self.assertWarnsRegex(SandboxWarning, "waits for nothing", process.expect, wanted)

    def test_bad_arguments_are_refused(self):
        process = self.spawn_sh("cat")
        for wanted in (b"x", re.compile(b"x"), ["x"]):
            self.assertRaisesRegex(TypeError, "text or a compiled", process.expect, wanted)
        self.assertRaisesRegex(ValueError, "number of seconds", process.expect, "x", -1)
        self.assertRaisesRegex(TypeError, "str or bytes", process.send, 1)


class SendingAndEnding(ConversationCase):
    def test_a_large_send_does_not_block_and_arrives_whole(self):
        process, data = self.spawn_sh("cat"), bytes(range(256)) * 8192
        process.send(data)
        process.close_stdin()
        self.assertEqual(process.wait().stdout_bytes, data)

    def test_sending_too_late_is_explained(self):
        closed, exited = self.spawn_sh("cat"), self.spawn_sh("exit 2")
        closed.close_stdin()
        self.assertRaisesRegex(ValueError, "after close_stdin", closed.send, "x")
        exited.wait()
        exited.send_signal(signal.SIGTERM)
        self.assertRaisesRegex(AssertionError, r"(?s)exited before 'x' was sent.*exit 2", exited.send, "x")

    def test_a_killed_program_gives_a_result_with_its_transcript(self):
        process = self.enter(self.box.spawn(["cat"]))
        process.send_line("hello")
        process.expect("hello\n")
        process.send_signal(signal.SIGKILL)
        self.assertEqual(process.wait().exit_code, -9)
        self.assertRegex(
            str(process.wait()), r"^\$ cat\n\[stdin\]\nhello\n\[stdout\]\nhello\n\[killed by SIGKILL"
        )

    def test_a_wait_that_times_out_ends_the_program(self):
        process = self.spawn_sh("cat")
        self.assertRaises(CommandTimeout, process.wait, 0.02)
        self.assertFalse(is_running(process.pid))

    def test_leaving_the_block_ends_it_and_its_children_but_no_other(self):
        other = self.spawn_sh("cat")
        with self.box.spawn(["sh", "-c", "sleep 100 & echo $!; wait"]) as process:
            child = int(process.expect(re.compile(r"\d+\n"))[0])
            self.assertTrue(is_running(child))
        self.assertEqual([is_running(pid) for pid in (process.pid, child, other.pid)], [False, False, True])

    def test_the_sandbox_ends_a_program_that_was_never_closed(self):
        with self.new_sandbox() as box:
            pids = [box.spawn(["sleep", "100"], tty=tty).pid for tty in (False, True)]
        self.assertEqual(list(filter(is_running, pids)), [])

    def test_the_output_limit_applies(self):
        for tty in (False, True):
            with self.subTest(tty=tty), self.box.spawn(["yes"], tty=tty, max_output=1000) as process:
                self.assertRaises(OutputLimitExceeded, process.expect, "n")

    def test_a_flood_that_nobody_waited_for_is_raised_on_leaving(self):
        with self.assertRaises(OutputLimitExceeded), self.box.spawn(["yes"], max_output=1000) as process:
            deadline = time.monotonic() + 30
            while is_running(process.pid) and time.monotonic() < deadline:
                time.sleep(0.005)

    def test_the_environment_is_that_of_any_command(self):
        def variables(result):
            return {line for line in result.stdout.splitlines() if not line.startswith("SKYREACH_SANDBOX_")}

        with self.box.spawn(["env"], env={"A": "{repo}"}) as process:
            self.assertEqual(variables(process.wait()), variables(self.box.run(["env"], env={"A": "{repo}"})))

    @needs_landlock
    def test_isolation_applies(self):
        box = self.sandbox(isolation=Isolation(required=True))
        for tty in (False, True):
            with box.spawn(["touch", "inside", self.project / "outside"], tty=tty) as process:
                process.expect("Permission denied")
                self.assertEqual(process.wait().exit_code, 1)
        self.assertEqual([(box.path / "inside").exists(), (self.project / "outside").exists()], [True, False])
