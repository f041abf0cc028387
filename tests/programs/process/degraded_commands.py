from skyreach_testkit import CommandTimeout, OutputLimitExceeded, Sandbox
from tests.programs.process.degraded import Case


class Commands(Case):
    def test_run(self):
        self.assertExit(self.run_command(["sh", "-c", "cat; exit 3"], input="hi"), 3, stdout="hi")

    def test_timeout(self):
        with self.assertRaises(CommandTimeout) as caught:
            self.run_command(["sleep", "100"], timeout=0.1)
        self.assertLess(caught.exception.result.returncode, 0)

    def test_flood_ends_the_process_group(self):
        all_ended = self.watch()
        with self.assertRaises(OutputLimitExceeded):
            self.run_command(["sh", "-c", "exec 3> alive; sleep 40 & yes"], max_output=1000)
        self.assertTrue(all_ended())

    def test_timeout_ends_the_process_group(self):
        all_ended = self.watch()
        process = self.spawn(["sh", "-c", "trap '' TERM; exec 3> alive; sleep 40 & echo up; wait"])
        process.expect("up")
        with self.assertRaises(CommandTimeout) as caught:
            process.wait(0)
        self.assertEqual(caught.exception.stdout, "up\n")
        self.assertTrue(all_ended())

    def test_sigterm_comes_first(self):
        script = "trap 'echo tidied; exit 3' TERM; echo up; while :; do sleep 0.01; done"
        process = self.spawn(["sh", "-c", script])
        process.expect("up")
        with self.assertRaises(CommandTimeout) as caught:
            process.wait(0)
        self.assertEqual(caught.exception.stdout, "up\ntidied\n")

    def test_what_a_command_left_in_its_group_ends_with_the_sandbox(self):
        all_ended = self.watch()
        with Sandbox() as inner:
            inner.run(["sh", "-c", 'exec 3> "$0"; sleep 100 &', self.repo / "alive"], check=True)
        self.assertTrue(all_ended())

    def test_background_process_holds_up_nothing(self):
        self.assertExit(self.run_command(["sh", "-c", "while echo . >&2; do sleep 0.1; done &"]))

    def test_terminal(self):
        with self.assertRaisesRegex(RuntimeError, "tty=True is unavailable"):
            self.spawn(["true"], tty=True)
