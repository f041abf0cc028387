"""A system with no Landlock, no /proc and no fcntl."""

from tests.process.running import ProcessCase
from tests.support import program

WITHOUT_THEM = program("process/degraded.py")


class Degraded(ProcessCase):
    def run_suite(self, tests, *options, **env):
        self.write("test_it.py", WITHOUT_THEM + tests)
        return self.python("-W", "error", "-m", "unittest", *options, "test_it", env=env)

    def test_commands_run_limits_fire_and_the_reason_is_given_once(self):
        result = self.run_suite(
            program("process/degraded_commands.py"),
            "--buffer",
        )
        self.assertRegex(result.stderr, r"Ran 8 tests.*\n\nOK\n\Z")
        self.assertEqual(result.stderr.count("commands run without isolation"), 1, result.stderr)
        self.assertEqual(self.kept(), [])

    def test_required_isolation_is_an_error(self):
        result = self.run_suite(
            "class It(Case):\n    def test_it(self): print('ran')", SKYREACH_ISOLATION="required"
        )
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("RuntimeError: isolation is required", result.stderr)
