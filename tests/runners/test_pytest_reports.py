"""What a reader of pytest's output and of its ``--junitxml`` file sees of a failure."""

from xml.etree import ElementTree

from tests.runners.test_shared_sandboxes import PLUGIN
from tests.support import CHECKOUT, ScratchCase, needs_module, program

CASES = program("runners/reported_cases.py")
FIXTURE = program("runners/reported_fixtures.py")
# Each of these fails. One that prints its mark must show that once.
FAILURES = {
    "exit": "box.assert_exit(box.run(MARK))",
    "lines": "box.assert_exit(box.run(['echo', 'a']), stdout=['b'])",
    "checked": "box.run(MARK, check=True)",
    "timeout": "box.run(WAITS, timeout=1)",
    "flood": "box.run(['yes'], max_output=100)",
    "expect_timeout": "(p := box.spawn(WAITS)).expect('marked'); p.expect('never', timeout=0.01)",
    "wait_timeout": "(p := box.spawn(WAITS)).expect('marked'); p.wait(timeout=0.01)",
    "expect_exit": "box.spawn(MARK).expect('never')",
    "expect_screen": "box.spawn(['true'], tty=True).expect_screen('never')",
    "wait_until": "box.spawn(MARK).wait_until(lambda: False)",
    "not_json": "box.run(MARK).json()",
    "bad_file": "box.read_json(box.write('a.txt', 'no'))",
    "not_found": "box.run(['no-such-program'])",
    "not_a_list": "box.run('git status')",
    "bad_cwd": "box.run(['true'], cwd='/')",
    "bad_env": "box.run(['true'], env={'A': 1})",
    "bad_clock": "box.set_clock('soon')",
    "bad_key": "box.spawn(['cat'], tty=True).press('no-such-key')",
    "bad_layout": "Layout({'../out': ''})",
    "bad_isolation": "Isolation(allow_read=3)",
    "outside": "box.write('../out', '')",
    "git": "box.git('no-such-command')",
    "shape": "box.assert_shape({}, {'a': 1})",
    "changes": "with box.assert_changes(): box.write('a', '')",
    "unchanged": "with box.assert_unchanged(): box.write('a', '')",
    "snapshot": "box.assert_snapshot('text')",
    "transcript": "box.assert_transcript(box.write('a.t', '  $ echo a\\n  b\\n'))",
    "no_transcript": "box.assert_transcript('missing.t')",
    "stub_calls": "box.stub('tool').wait_for_calls(1, timeout=0.01)",
    "stub_name": "box.stub('a/b')",
    "stub_missed": "box.stub('tool'); box.run(['sh', '-c', 'tool; true'])",
    "build": "box.build_once(lambda _: 1 / 0)",
    "strict": "box.run(['sh', '-c', 'exit 127'])",
}
KINDS = program("runners/kinds_of_failure.py")


@needs_module("pytest")
class ReportCase(ScratchCase):
    def failures(self, suite, *args, **options):
        """Run the suite, and return each test's failures as the XML file has them."""
        self.write("test_inner.py", suite)
        done = self.python("-m", "pytest", "--junitxml=out.xml", *args, **options)
        self.terminal = done.stdout + done.stderr
        texts = {}
        for case in ElementTree.parse(self.project / "out.xml").iter("testcase"):
            for failure in (*case.iter("failure"), *case.iter("error")):
                texts[case.get("name")] = texts.get(case.get("name"), "") + failure.text
        return texts


class JUnit(ReportCase):
    def check(self, suite, count, *args):
        failures = self.failures(suite, *args, env={"CI": "1"})  # Then pytest's summary has whole messages.
        self.assertEqual((len(failures), len(self.kept())), (count, count), self.terminal)
        for name, text in failures.items():
            self.assertEqual(text.count("42 printed"), 1, text)
            self.assertIn(f"Sandbox preserved at {self.base}/inner/{name[5:].replace('_', '-')}-", text)
        for part in ("42 printed", "Sandbox preserved at"):
            self.assertEqual(self.terminal.count(part), count, self.terminal)

    def test_with_the_plugin(self):
        self.check(CASES + FIXTURE, 6, *PLUGIN)

    def test_without_it(self):
        self.check(CASES, 3)

    @needs_module("xdist")
    def test_xdist_with_the_plugin(self):
        self.check(CASES + FIXTURE, 6, *PLUGIN, "-n", "1")

    @needs_module("xdist")
    def test_xdist_without_it(self):
        self.check(CASES, 3, "-n", "1")

    def test_commands_that_follow_the_failure_are_shown_once_too(self):
        self.failures(CASES + FIXTURE + "def test_twice(breaks): assert False", *PLUGIN, "-k", "twice")
        self.assertRegex(self.terminal, r"Later commands:\n\n.*\n\[stdout\]\n42 printed")
        self.assertEqual(self.terminal.count("Sandbox preserved at"), 1)


class EachKindOfFailure(ReportCase):
    def check(self, suite):
        failures = self.failures(KINDS + suite, *PLUGIN, env={"SKYREACH_SNAPSHOTS": "no"})
        self.assertCountEqual(failures, [f"test_{name}" for name in FAILURES], self.terminal)
        for name, text in failures.items():
            with self.subTest(name):
                self.assertNotIn(f"{CHECKOUT}/skyreach_testkit/", text)
                self.assertNotIn("contextlib.py", text)
                self.assertLessEqual(text.count("42 marked\n"), 1, text)

    def test_with_the_fixture(self):
        tests = [f"def test_{name}(sandbox):\n box = sandbox\n {code}\n" for name, code in FAILURES.items()]
        self.check("".join(tests))

    def test_with_the_mixin(self):
        tests = [
            f" def test_{name}(self):\n  box = self.sandbox\n  {code}\n" for name, code in FAILURES.items()
        ]
        self.check("class Case(SandboxTestCase):\n strict_sandbox = True\n" + "".join(tests))


@needs_module("pytest")
class ExpectedFailure(ScratchCase):
    def test_a_marked_case_keeps_its_sandbox_only_if_the_mark_is_ignored(self):
        self.write("test_inner.py", program("runners/marked_to_fail.py"))
        self.assertIn("1 xfailed", self.python("-m", "pytest").stdout)
        self.assertEqual(self.kept(), [])
        self.assertIn("1 failed", self.python("-m", "pytest", "--runxfail").stdout)
        self.assertEqual(len(self.kept()), 1)
