"""The outcome cases on the test cases of other libraries, under their own runners."""

from tests.runners.test_outcomes import INNER, KEPT, OutcomeCase
from tests.support import needs_module, program

MISSED = "no rule of the stub 'tool'"
TWISTED_ONLY = program("runners/twisted_only.py")
DJANGO_ONLY = program("runners/django_only.py")


class BaseCase(OutcomeCase):
    expected = [slug for slug in KEPT if "async" not in slug]

    def check_base(self, module, name, *args, extra="", **options):
        base = f"from {module} import {name} as Base\nclass SandboxTestCase(SandboxMixin, Base): pass\n"
        suite = INNER.replace("class Body:", f"{base}class Body:") + "del Async\n"
        report = self.check(*args, suite=suite, extra=extra, **options)
        self.assertIn(MISSED, report)
        return report


@needs_module("testtools")
class Testtools(BaseCase):
    def test_under_unittest(self):
        report = self.check_base("testtools", "TestCase", "unittest")
        self.assertIn("Ran 15 tests", report)
        self.check_beside_each_failure(report)

    def test_under_its_own_runner(self):
        self.assertIn("Ran 15 tests", self.check_base("testtools", "TestCase", "testtools.run", "test_inner"))
        [record] = self.base.glob("*/errs-*.kit/record.json")
        self.assertRegex(record.read_text(), "KeyError: 'in the body'")

    @needs_module("pytest")
    def test_under_pytest(self):
        self.check_base("testtools", "TestCase", "pytest", "-p", "no:cacheprovider")


@needs_module("twisted")
class Twisted(BaseCase):
    expected = [*BaseCase.expected, "that-fails-later"]

    def test_under_trial(self):
        args = ("twisted.trial", "test_inner")
        report = self.check_base("twisted.trial.unittest", "TestCase", *args, extra=TWISTED_ONLY)
        self.assertIn("Forgetful.setUp() must call super().setUp()", report)


@needs_module("django", "tblib")
class Django(BaseCase):
    expected = [*BaseCase.expected, "unittests-subtest-fails", "with-check", "with-flood", "with-timeout"]

    def test_in_parallel(self):
        self.write("settings.py", "SECRET_KEY = 'none'")
        args = ("django", "test", "--settings=settings", "--parallel=2")
        report = self.check_base("django.test", "SimpleTestCase", *args, extra=DJANGO_ONLY)
        self.assertIn("Ran 19 tests", report)
        self.assertRegex(report, r"FAIL: test_subtest_fails .*\(n=1\)")
