"""Keep or delete: one inner suite, run under each runner, and judged by the disk and the report."""

import json
import os
import re

from tests.support import CHECKOUT, ScratchCase, needs_module, program, skip_unless

INNER = program("runners/outcomes.py")
KEPT = [
    *("async-cleanup-fails", "async-fails", "cleanup-fails", "errs", "fails", "last-cleanup-fails"),
    *("passes-unexpectedly", "setup-fails", "stub-is-missed", "subtest-fails", "teardown-fails"),
]
PYTEST_ONLY = program("runners/pytest_outcomes.py")
PYTEST8 = os.environ.get("PYTEST8_PATH")


class OutcomeCase(ScratchCase):
    expected = KEPT

    def slugs(self):
        return sorted(path.name[:-14] for path in self.kept())

    def check(self, *args, suite=INNER, extra="", **options):
        self.write("test_inner.py", suite + extra)
        done = self.python("-m", *args, **options)
        report = done.stdout + done.stderr
        self.assertNotEqual(done.returncode, 0, report)
        self.assertEqual(self.slugs(), self.expected, report)
        self.assertCountEqual(
            re.findall(r"Sandbox preserved at (.*)/\n", report), map(str, self.kept()), report
        )
        self.assertIn("$ sh -c 'echo quiet refusal >&2'\n[stderr]\nquiet refusal\n[exit 0 after", report)
        self.assertEqual(len(list(self.base.glob("*/*.kit"))), len(self.expected))
        self.assertEqual([name for name in os.listdir(self.tmp) if name.startswith("srk-")], [])
        return report

    def check_beside_each_failure(self, report):
        blocks = re.findall(r"(?s)={70}\n(?:FAIL: |ERROR: )?test_(\w+)(.*?)(?=\n={70}|\Z)", report)
        # An unexpected success has no entry to stand beside.
        blocks = [(name, text) for name, text in blocks if name != "passes_unexpectedly"]
        self.assertEqual(len(dict(blocks)), len(self.expected) - 1)
        for name, text in dict(blocks).items():  # Of one test's entries, the last.
            self.assertIn(f"Sandbox preserved at {self.base}/inner/{name.replace('_', '-')}-", text)


class Unittest(OutcomeCase):
    def test_plain(self):
        report = self.check("unittest")
        self.check_beside_each_failure(report)
        self.assertNotIn("skyreach_testkit/", report)
        outcomes = {
            path.name[:-14]: json.loads(
                path.with_name(path.name + ".kit").joinpath("record.json").read_text()
            )
            for path in self.kept()
        }
        self.assertEqual(
            [outcomes[name]["outcome"] for name in ("fails", "errs", "passes-unexpectedly")],
            ["failed", "error", "unexpected success"],
        )

    def test_buffered(self):
        self.check_beside_each_failure(self.check("unittest", "-b"))

    def test_fail_fast(self):
        self.write("test_inner.py", INNER)
        done = self.python("-m", "unittest", "-f", "test_inner.Plain")
        self.assertIn("Ran 1 test ", done.stderr)
        self.assertEqual(self.slugs(), ["cleanup-fails"])

    @needs_module("unittest_parallel")
    def test_parallel(self):
        # It pickles test cases, and Python's own IsolatedAsyncioTestCase can't be pickled.
        self.expected = [slug for slug in KEPT if "async" not in slug]
        report = self.check("unittest_parallel", "-j", "2", "--level", "test", extra="del Async")
        self.check_beside_each_failure(report)

    def test_debug(self):
        self.write("test_inner.py", INNER)
        script = (
            "import os, test_inner\n"
            "for name in ('passes', 'fails', 'skips', 'cleanup_fails'):\n"
            "    try: test_inner.Plain('test_' + name).debug()\n"
            "    except Exception as error: print(name, type(error).__name__, 'REPO_ROOT' in os.environ)"
        )
        done = self.python("-c", script)
        self.assertEqual(
            done.stdout,
            "fails AssertionError False\nskips SkipTest False\ncleanup_fails AssertionError False\n",
        )
        self.assertEqual(self.slugs(), ["cleanup-fails", "fails"])
        self.assertEqual(done.stderr.count("Sandbox preserved at"), 2)

    def test_the_variable_keeps_passing_sandboxes_and_never_drops_failed_ones(self):
        self.write("test_inner.py", INNER)
        self.python("-m", "unittest", "test_inner.Plain.test_fails", env={"KEEP_TEST_REPOS": "0"})
        done = self.python(
            "-m", "unittest", "-b", "test_inner.Plain.test_passes", env={"KEEP_TEST_REPOS": " Yes"}
        )
        self.assertEqual((done.returncode, self.slugs()), (0, ["fails", "passes"]))
        self.assertIn(f"Sandbox preserved at {self.kept()[1]}/", done.stderr)


@needs_module("pytest")
class Pytest(OutcomeCase):
    expected = [
        *KEPT,
        "twice",
        "twice-with-a-fixture",
        "with-subtest",
        "xskips-with-a-missed-stub",
        "yet-a-stub-is-missed-in-teardown",
    ]

    def check_pytest(self, *args, **options):
        return self.check("pytest", "-p", "no:cacheprovider", *args, extra=PYTEST_ONLY, **options)

    def test_nine(self):
        self.assertIn("pytest-9", self.check_pytest())

    @skip_unless(PYTEST8, "pytest 8 in the folder that PYTEST8_PATH names")
    def test_eight(self):
        self.assertIn("pytest-8", self.check_pytest(env={"PYTHONPATH": f"{PYTEST8}:{CHECKOUT}"}))

    @needs_module("xdist")
    def test_xdist(self):
        self.check_pytest("-n", "2")

    def test_pdb_which_postpones_teardown(self):
        self.check_pytest("--pdb", input="continue\n" * 40)
