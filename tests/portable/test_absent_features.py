"""What a system lacks is said, never passed over. ``doctor`` says it too."""

from skyreach_testkit import Isolation
from tests.portable.support import IS_WINDOWS, only_on_windows, python
from tests.support import ScratchCase, program


@only_on_windows
class Absent(ScratchCase):
    def test_a_terminal_is_refused_before_the_program_runs(self):
        sandbox = self.sandbox()
        for start in (sandbox.run, sandbox.spawn):
            for tty in (True, ["stdout"], []):
                with self.assertRaisesRegex(NotImplementedError, "terminals .* not available on Windows"):
                    start(python("open('ran', 'w')"), tty=tty)
        self.assertFalse((sandbox.path / "ran").exists())

    def test_a_stub_is_refused_each_time(self):
        sandbox = self.sandbox()
        for _ in range(2):
            with self.assertRaisesRegex(NotImplementedError, "stubs are not available on Windows"):
                sandbox.stub("git")

    def test_the_lack_of_isolation_is_said_once(self):
        script = program("portable/two_sandboxes.py")
        done = self.python(*python(script)[1:])
        self.assertEqual((done.returncode, done.stderr.count("commands run without isolation")), (0, 1))

    def test_isolation_that_is_required_raises(self):
        with (
            self.assertRaisesRegex(RuntimeError, "isolation is required"),
            self.new_sandbox(isolation=Isolation(required=True)) as sandbox,
        ):
            sandbox.run(python(""))


class Doctor(ScratchCase):
    def test_it_tries_a_command_and_leaves_nothing(self):
        done = self.run_kit("doctor")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertIn("a command wrote to its repo", done.stdout)
        self.assertIn("clean can tell which sandboxes are in use", done.stdout)
        for words in ("job object", "Unavailable:  terminals, stubs"):
            self.assertEqual(words in done.stdout, IS_WINDOWS, done.stdout)
        self.assertEqual([path.name for path in self.project.iterdir()], ["pyproject.toml"])
