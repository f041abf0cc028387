"""Correct tests that must pass in silence, each beside the wrong one that is nearest to it."""

import os
import signal
import sys
from unittest import mock

from skyreach_testkit import SandboxTestCase
from tests.support import ScratchCase, needs_module, needs_program, program, sandbox_warnings, sh_args

SPINNER = program("verdicts/spinner.py")
PYTEST_SUITE = program("verdicts/monkeypatched.py")
SERVER_SUITE = program("verdicts/shared_server.py")


def variable(box, name):
    return box.run(sh_args(f'printf %s "${name}"'), check=True).stdout


class Environment(ScratchCase):
    def test_a_build_does_not_follow_the_test_that_asks_first(self):
        def build(box):
            box.run(sh_args('echo "$TZ $GIT_AUTHOR_NAME" > seen'), check=True)
            with mock.patch.dict(os.environ, TZ="EST5"):
                box.run(sh_args('echo "$TZ" >> seen'), check=True)

        os.environ.update(TZ="Asia/Tokyo", GIT_AUTHOR_NAME="Only This Test")
        box = self.sandbox()
        self.assertEqual((box.build_once(build) / "seen").read_text(), "UTC \nEST5\n")
        self.assertEqual(variable(box, "TZ"), "Asia/Tokyo")

    def test_a_home_that_is_set_again_after_the_opening_counts(self):
        os.environ["HOME"] = str(self.tmp)
        box = self.sandbox()
        self.assertEqual(variable(box, "HOME"), str(box.home))
        os.environ["HOME"] = str(self.tmp)
        self.assertEqual(variable(box, "HOME"), str(self.tmp))

    @needs_module("pytest")
    def test_on_a_ci_service_a_fixture_sets_ci_in_any_order_and_for_its_test_alone(self):
        self.write("test_it.py", PYTEST_SUITE)
        done = self.python("-m", "pytest", env={"CI": "true"})
        self.assertIn("5 passed", done.stdout)

    def test_and_so_does_set_up_before_it_makes_the_sandbox(self):
        self.machine_has(CI="true")
        seen = []

        class Inner(SandboxTestCase):
            project_root = self.project

            def setUp(self):
                os.environ["CI"] = "true"
                super().setUp()

            def test_it(self):
                seen.append(variable(self.sandbox, "CI"))

        Inner("test_it").debug()
        self.assertEqual(seen, ["true"])

    @needs_module("pytest")
    def test_the_settings_of_a_plugin_that_loads_the_kits_count(self):
        self.write(
            "shared.py",
            """
            import pytest
            pytest_plugins = ["skyreach_testkit.pytest_plugin"]
            @pytest.fixture
            def sandbox_settings(): return {"strict": True}
            """,
        )
        self.write("test_it.py", "def test_it(sandbox): sandbox.run(['false'])")
        self.assertIn("1 failed", self.python("-m", "pytest", "-p", "shared").stdout)


class Programs(ScratchCase):
    def test_a_wait_for_the_frame_ends_when_the_program_moves_on(self):
        looks = []
        with self.sandbox().spawn([sys.executable, "-c", SPINNER], tty=True) as program:
            program.expect_screen(
                lambda screen: looks.append(screen) or ("Fetching" not in screen and screen)
            )
        # For all of the longest wait it would have seen about 30 of these.
        self.assertLess(sum("Fetching" in screen for screen in looks), 15)

    def test_a_crash_in_a_signal_handler_warns_and_a_plain_ctrl_c_does_not(self):
        crashing = "signal.signal(signal.SIGTERM, lambda *_: {}['key'])"
        for number, handler, count in ((signal.SIGTERM, crashing, 1), (signal.SIGINT, "", 0)):
            # Python would leave a signal unhandled that came just before it blocked in input().
            code = f"import signal, time\n{handler}\nprint('up', flush=True)\nwhile True: time.sleep(0.01)"
            with self.subTest(handler), sandbox_warnings() as caught, self.new_sandbox() as box:
                program = box.spawn([sys.executable, "-c", code])
                program.expect("up")
                program.send_signal(number)
                program.wait()
            self.assertEqual(len(caught), count, handler)

    def test_a_server_that_the_tests_own_command_stops_has_not_crashed(self):
        with self.new_sandbox(strict=True) as box:
            server = box.spawn(sh_args("echo $$ > pid; echo up; exec sleep 100"))
            server.expect("up")
            box.run(sh_args("kill $(cat pid)"), check=True)
            self.assertEqual(server.wait().stdout, "up\n")

    @needs_program("bash")
    def test_a_match_in_an_echo_warns_however_early_the_line_is_typed(self):
        with sandbox_warnings() as caught, self.new_sandbox() as box:
            for _ in range(6):
                with box.spawn(["bash", "--norc"], tty=True) as shell:
                    shell.send_line("read never; echo DONE")
                    shell.expect("DONE")
        self.assertEqual(len(caught), 6)

    @needs_program("git")
    def test_the_kits_own_look_at_git_is_no_use_of_a_late_clock(self):
        with sandbox_warnings() as caught, self.new_sandbox(init_git=True) as box, box.spawn(["cat"]):
            box.set_clock("2026-01-01T00:00:00Z")
            with box.assert_unchanged():
                pass
        self.assertEqual(len(caught), 1)


class Reports(ScratchCase):
    def test_a_shared_server_shows_the_start_of_what_it_printed_for_this_test(self):
        self.write("test_it.py", SERVER_SUITE)
        report = self.python("-m", "unittest").stderr
        self.assertIn("earlier-60\n[this test began here]\nown-1\n", report)
        self.assertNotIn("earlier-10\n", report)

    @needs_module("pytest")
    def test_echo_passes_the_capture_of_pytest(self):
        self.write("test_it.py", "def test_it(sandbox): sandbox.run(['echo', 'seen'])")
        for capture in ("fd", "sys"):
            options = ("-p", "skyreach_testkit.pytest_plugin", f"--capture={capture}")
            done = self.python("-m", "pytest", *options, env={"SKYREACH_ECHO": "1"})
            self.assertIn("$ echo seen\n[stdout] echo seen\nseen\n", done.stderr)

    def test_no_glob_ignores_the_whole_repo_by_accident(self):
        box = self.sandbox()
        with self.assertRaisesRegex(AssertionError, "created top.txt"), box.assert_unchanged(ignore=["**/"]):
            box.write("top.txt", "")
