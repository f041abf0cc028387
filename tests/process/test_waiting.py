"""``wait_until`` and ``poll``."""

import http.client
import re
import signal
import socket
import time
from unittest import mock

from skyreach_testkit import CommandTimeout, OutputLimitExceeded, SandboxWarning
from skyreach_testkit.process.streams import Streams
from tests.process.running import BARE_PYTHON, needs_proc
from tests.process.test_conversation import ConversationCase
from tests.support import is_running, program

# It names its port at once, but listens only when told to. Its log of a request is more than a pipe holds.
SERVER = program("process/http_server.py")


class Servers(ConversationCase):
    def setUp(self):
        super().setUp()
        self.server = self.enter(self.box.spawn([*BARE_PYTHON, "-c", SERVER]))
        self.address = ("127.0.0.1", int(self.server.expect(re.compile(r"\d+\n"))[0]))

    def connect(self):
        return socket.create_connection(self.address, 30)

    def test_a_server_is_waited_for_used_and_shut_down(self):
        self.box.write("page", "hello")
        refusals = []

        def page():
            connection = http.client.HTTPConnection(*self.address, timeout=30)
            try:
                connection.request("GET", "/page")
                return connection.getresponse().read()
            except ConnectionRefusedError as error:
                refusals.append(error)
                self.server.send_line("listen")
                raise
            finally:
                connection.close()

        self.assertEqual(self.server.wait_until(page), b"hello")
        self.assertTrue(refusals)
        self.assertIsNone(self.server.poll())
        self.server.send_signal(signal.SIGINT)
        self.server.wait_until(lambda: self.server.poll() is not None)
        self.assertEqual(self.server.poll(), 0)

    def test_a_timeout_and_an_exit_show_the_last_error_and_the_transcript(self):
        with self.assertRaisesRegex(
            CommandTimeout, r"(?s)for connect to return .*last raised ConnectionRefusedError.*\[still running"
        ):
            self.server.wait_until(self.connect, timeout=0.05)
        self.assertIsNone(self.server.poll())
        attempts = []

        def is_up():
            attempts.append(None)
            self.server.close_stdin()
            self.fail(f"attempt {len(attempts)}")

        with self.assertRaisesRegex(AssertionError, r"(?s)exited while .*EOFError.*\[exit 1") as caught:
            self.server.wait_until(is_up)
        self.assertIn(f"It last raised AssertionError: attempt {len(attempts)}\n", str(caught.exception))
        self.assertEqual(self.server.poll(), 1)
        self.assertIn("EOFError", self.server.stderr)


class WaitingUntil(ConversationCase):
    def test_what_the_program_did_just_before_its_exit_counts(self):
        process = self.spawn_sh("echo done > file")
        self.assertEqual(process.wait_until((self.box.path / "file").read_text), "done\n")

    def test_it_does_not_hide_a_program_that_failed_while_something_else_met_the_condition(self):
        with self.assertWarnsRegex(SandboxWarning, "failed by itself"), self.new_sandbox() as box:
            process = box.spawn(["false"])
            process.wait_until(lambda: not is_running(process.pid))

    def test_other_errors_and_predicates_that_did_no_work_are_raised_at_once(self):
        async def is_up():
            return False

        process = self.spawn_sh("cat")
        self.assertRaises(IndexError, process.wait_until, lambda: [][0])
        self.assertRaisesRegex(TypeError, "is async", process.wait_until, is_up)
        self.assertRaisesRegex(TypeError, r"all\(", process.wait_until, lambda: self.box.path.glob("*.pid"))
        self.assertRaisesRegex(TypeError, "not True: put lambda", process.wait_until, True)
        self.assertRaisesRegex(ValueError, "number of seconds", process.wait_until, lambda: True, -1)

    def test_a_predicate_that_stops_raising_but_returns_none_has_not_passed(self):
        process = self.spawn_sh("cat")
        errors = [AssertionError("too early")]

        def only_asserts():
            if errors:
                raise errors.pop()
            process.close_stdin()

        with self.assertRaisesRegex(
            AssertionError, "return True.\nEarlier it raised AssertionError: too early"
        ):
            process.wait_until(only_asserts)

    def test_a_flood_is_raised(self):
        process = self.spawn_sh("yes", max_output=99)
        self.assertRaises(OutputLimitExceeded, process.wait_until, lambda: False)
        self.assertRaises(OutputLimitExceeded, process.poll)


class Polling(ConversationCase):
    @needs_proc
    def test_a_program_that_has_exited_never_seems_to_run_while_its_result_is_made(self):
        def slow(streams, after_exit=Streams.after_exit):
            time.sleep(0.1)
            after_exit(streams)

        with mock.patch.object(Streams, "after_exit", slow):
            process = self.spawn_sh("exit 3")
            while is_running(process.pid):
                time.sleep(0.001)
            self.assertEqual(process.poll(), 3)
