import json
import os

from tests.support import ScratchCase, needs_module, program


@needs_module("coverage")
class SubprocessMeasurement(ScratchCase):
    def test_a_childs_lines_are_counted_and_no_file_lands_in_the_repo(self):
        self.write(
            "pyproject.toml",
            """
            [tool.coverage.run]
            patch = ["subprocess"]
            source_pkgs = ["notes"]
            data_file = ".coverage-data/coverage"
            """,
        )
        self.write("notes/__init__.py", "")
        self.write(
            "notes/__main__.py", "import sys\nif sys.argv[1:]:\n    print('yes')\nelse:\n    print('no')\n"
        )
        self.write(
            "test_notes.py",
            program("isolation/measured_notes.py"),
        )
        for name in [name for name in os.environ if name.startswith("COVERAGE_")]:
            del os.environ[name]
        for mode in ("auto", "off"):
            with self.subTest(mode):
                for step in (["run", "-m", "unittest"], ["combine"], ["json", "-q", "-o", "-"]):
                    result = self.python("-m", "coverage", *step, env={"SKYREACH_ISOLATION": mode})
                    self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
                measured = json.loads(result.stdout)["files"]["notes/__main__.py"]
                self.assertEqual((measured["executed_lines"], measured["missing_lines"]), ([1, 2, 3], [5]))
                (self.project / ".coverage-data/coverage").unlink()
