"""The output of a program that still runs, and how a failed wait is reported."""

from tests.support import ScratchCase, needs_module, program

FAILING = program("process/failing_waits.py")


class SoFar(ScratchCase):
    def test_reading_consumes_nothing_and_ends_as_the_result_does(self):
        script = r"printf 'out \303'; echo err >&2; read line; printf '\251 \303'"
        process = self.sandbox().spawn(["sh", "-c", script])
        process.wait_until(lambda: process.stdout and process.stderr)
        self.assertEqual((process.stdout, process.stderr), ("out ", "err\n"))
        process.expect("out")
        process.send_line("")
        result = process.wait()
        self.assertEqual((process.stdout, process.stderr), (result.stdout, result.stderr))
        self.assertEqual(process.stdout, "out é \\xc3")

    def test_on_a_terminal(self):
        process = self.sandbox().spawn(["sh", "-c", "echo err >&2; cat"], tty=True)
        process.expect("err\n")
        self.assertEqual((process.stdout, process.stderr), ("err\r\n", ""))


class Reports(ScratchCase):
    def check(self, *args):
        self.write("test_it.py", FAILING)
        done = self.python("-m", *args)
        report = done.stdout + done.stderr
        self.assertNotRegex(report, r"skyreach_testkit/\S+\.py")
        self.assertEqual(report.count("1001\n"), 1, report)

    def test_under_unittest(self):
        self.check("unittest", "test_it")

    @needs_module("pytest")
    def test_under_pytest(self):
        self.check("pytest", "-p", "skyreach_testkit.pytest_plugin", "-rN")
