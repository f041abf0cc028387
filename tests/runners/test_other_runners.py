"""A failure's report reaches the reader once, whatever the runner does with the failure."""

from tests.support import ScratchCase, needs_module, program


class OtherRunners(ScratchCase):
    def check(self, *args):
        self.write("test_inner.py", program("runners/two_failures.py"))
        done = self.python(*args)
        self.assertHasEachReportOnce(done.stdout + done.stderr)

    def assertHasEachReportOnce(self, text):
        parts = ["42 printed", *(f"Sandbox preserved at {path}/" for path in self.kept())]
        self.assertEqual([text.count(part) for part in parts], [2, 1, 1], text)

    def test_a_result_that_prints_only_the_exception(self):
        self.check("-c", program("runners/terse_runner.py"))

    @needs_module("tap")
    def test_tap_py(self):
        self.check("-m", "tap")

    @needs_module("pycotap")
    def test_pycotap_which_replaces_stderr(self):
        self.check(
            "-c", "import pycotap, unittest as u; u.main('test_inner', testRunner=pycotap.TAPTestRunner)"
        )

    @needs_module("xmlrunner")
    def test_unittest_xml_reporting_and_its_file(self):
        self.check("-m", "xmlrunner", "--output-file", "out.xml", "-b")
        self.assertHasEachReportOnce((self.project / "out.xml").read_text())

    @needs_module("nose2")
    def test_nose2(self):
        self.check("-m", "nose2", "--output-buffer")

    @needs_module("green")
    def test_green(self):
        self.check("-m", "green", "--processes", "2", "test_inner")
