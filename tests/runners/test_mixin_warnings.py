"""The mixin's own warnings, and the line at which a cleanup's warning points."""

import re

from tests.support import ScratchCase, needs_module, program

CLEANUPS = program("runners/warned/cleanups.py")
FINALIZER = """
def test_finalizer(sandbox, request):  # warns
    request.addfinalizer(functools.partial(sandbox.run, CRASH))
"""
LATE = program("runners/warned/late_settings.py")
MARKS = program("runners/warned/marks.py")
WITH_THE_FIXTURE = """
@pytest.mark.sandbox(init_git=True)
@pytest.mark.usefixtures("sandbox")
class Both(SandboxTestCase):
    def test_it(self): pass
"""
PYTEST = ("pytest", "-p", "skyreach_testkit.pytest_plugin")


@needs_module("pytest")
class Warnings(ScratchCase):
    def check(self, suite, *runner):
        """The suite passes, with a warning at each line that says so, and at no other."""
        lines = self.write("test_inner.py", suite).read_text().split("\n")
        done = self.python("-m", *runner)
        report = done.stdout + done.stderr
        warned = {int(number) for number in re.findall(r":(\d+): SandboxWarning", report)}
        wanted = {number for number, line in enumerate(lines, 1) if line.endswith("# warns")}
        self.assertEqual((done.returncode, warned), (0, wanted), report)

    def test_a_warning_from_a_cleanup_has_its_line(self):
        self.check(CLEANUPS, "unittest")
        self.check(CLEANUPS + FINALIZER, *PYTEST)

    def test_a_late_attribute_warns_only_if_it_has_a_settings_type(self):
        self.check(LATE, "unittest")

    def test_the_sandbox_mark_warns_where_it_does_nothing(self):
        self.check(MARKS, "unittest")
        self.check(MARKS + WITH_THE_FIXTURE, *PYTEST)
