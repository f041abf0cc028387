"""The mixin's own warnings, and the line at which a cleanup's warning points."""

import re

from tests.support import ScratchCase, needs_module

HEAD = "import functools, pytest\nfrom skyreach_testkit import *\nCRASH = ['sh', '-c', 'exit 127']\n"
CLEANUPS = """
class Case(SandboxTestCase):
    def test_method(self):
        self.addCleanup(self.run_command, CRASH)  # warns
    def test_partial(self):
        self.addCleanup(functools.partial(self.sandbox.run, CRASH))  # warns
    def test_function(self):
        def cleanup():
            self.run_command(CRASH)  # warns
        self.addCleanup(cleanup)
"""
FINALIZER = """
def test_finalizer(sandbox, request):  # warns
    request.addfinalizer(functools.partial(sandbox.run, CRASH))
"""
LATE = """
class Case(SandboxTestCase):
    def test_the_suites_own(self):
        self.layout, self.isolation, self.init_git, self.project_root = "grid", "serializable", print, 3
        self.transcript_files = {"a": 1}
    def test_on_the_class(self):
        type(self).repo_base = object()
        self.addCleanup(delattr, type(self), "repo_base")
    def test_settings(self):
        self.layout = Layout()  # warns
        self.isolation = None  # warns
        self.init_git = True  # warns
"""
MARKS = """
pytestmark = pytest.mark.sandbox(init_git=True)
class Method(SandboxTestCase):
    @pytest.mark.sandbox(init_git=True)  # warns
    def test_marked(self): pass
    @pytest.mark.skipif(False, reason="never")
    def test_otherwise(self): pass
@pytest.mark.sandbox(init_git=True)
class Whole(SandboxTestCase):
    def test_it(self): pass  # warns
"""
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
        lines = self.write("test_inner.py", HEAD + suite).read_text().split("\n")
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
