"""The README's examples do what it says, with the kit installed from a wheel and from a git URL."""

import os

from tests.manual.test_docs import named_files
from tests.package import test_packaging  # Not its class, which discovery would then run here too.
from tests.support import needs_module, needs_program

CURE = 'deleted=["notes.txt"]'


@needs_program("gzip", "sort")
@needs_module("pytest")
class Readme(test_packaging.Installed):
    """The inherited tests make the wheel and the URL, and hand each to ``check_install``."""

    def check_install(self, requirement):
        self.pip("install", "--target", self.site, requirement)
        files = named_files("README")
        for name, code in files.items():
            self.write(name, code)
        # The checkout isn't on this path. Under -S, nor is any other installed copy.
        env = {"PYTHONPATH": str(self.site), "COVERAGE_PROCESS_CONFIG": ""}

        failed = self.python("-S", "-m", "unittest", env=env)
        self.assertRegex(failed.stderr, r"(?s)not expected:\n  deleted notes.txt\n.*FAILED \(failures=1\)")
        shown = self.python("-S", "-m", "skyreach_testkit", "show", env=env)
        self.assertIn("$ gzip notes.txt", shown.stdout)
        self.python("-S", "-m", "skyreach_testkit", "clean", env=env).check_returncode()
        self.assertEqual(self.kept(), [])

        self.assertIn(f"``{CURE}``", (self.source / "README.rst").read_text(encoding="utf-8"))
        self.write("test_gzip.py", files["test_gzip.py"].replace("created=", f"{CURE}, created="))
        self.assertRegex(self.python("-S", "-m", "unittest", env=env).stderr, r"Ran 1 test.*\n\nOK")

        # pytest may come from site-packages or from this run's PYTHONPATH. The installed kit precedes both.
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.site), os.environ.get("PYTHONPATH")]))
        found = self.python("-c", "import skyreach_testkit as kit; print(kit.__file__)", env=env)
        self.assertEqual(found.stdout, f"{self.site}/skyreach_testkit/__init__.py\n")
        self.assertIn(" 2 passed in ", self.python("-m", "pytest", env=env).stdout)
