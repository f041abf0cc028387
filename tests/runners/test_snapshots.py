"""What a snapshot takes from the runner: the name of the running test, and pytest's folders."""

from tests.runners.test_shared_sandboxes import PLUGIN
from tests.support import ScratchCase, needs_module, program

NAMES = [f"Shared.test_{rest}.snap" for rest in ("a.setUpClass", "b.setUpClass.2", "b.setUpClass")]


class SnapshotsCase(ScratchCase):
    def passes(self, *args, mode="no"):
        return self.python("-m", *args, env={"SKYREACH_SNAPSHOTS": mode}).returncode == 0

    def stored(self):
        return sorted(self.project.glob("snapshots/test_inner/*"), key=lambda path: path.name)


class SharedSandbox(SnapshotsCase):
    def setUp(self):
        super().setUp()
        self.write("test_inner.py", program("runners/shared_snapshots.py"))
        self.assertTrue(self.passes("unittest", mode="always"))

    def test_each_test_has_its_own_files_and_passes_alone(self):
        self.assertEqual([path.name for path in self.stored()], NAMES)
        self.assertTrue(self.passes("unittest", "-k", "test_b"))

    @needs_module("pytest")
    def test_pytest_finds_them_too_also_on_a_second_run_of_a_test(self):
        self.assertTrue(self.passes("pytest", "-k", "test_b"))
        self.assertTrue(self.passes("pytest", "--keep-duplicates", *["test_inner.py::Shared::test_b"] * 2))

    def test_the_files_of_version_0_4_are_compared_and_an_update_renames_them(self):
        of_a, second, first = self.stored()
        of_a.rename(of_a.with_name("Shared.test_a.sandbox.snap"))
        first.rename(first.with_name("Shared.test_a.sandbox.2.snap"))
        last = second.rename(first.with_name("Shared.test_a.sandbox.3.snap"))
        self.assertTrue(self.passes("unittest"))
        text = last.read_text()
        last.write_text(text.replace("again", "differs"))
        self.assertFalse(self.passes("unittest"))
        last.write_text(text)
        self.assertTrue(self.passes("unittest", mode="always"))
        self.assertEqual([path.name for path in self.stored()], NAMES)


@needs_module("pytest")
class SharedByAFixture(SnapshotsCase):
    def setUp(self):
        super().setUp()
        self.write("test_inner.py", program("runners/fixture_snapshots.py"))
        self.assertTrue(self.passes("pytest", mode="always"))

    def test_its_own_snapshots_and_a_tests_own_block_have_their_own_files(self):
        self.assertEqual(len(self.stored()), 10)
        for options in ([], ["-k", "test_b"], ["-k", "test_b and two"]):
            self.assertTrue(self.passes("pytest", *options), options)
        self.assertEqual(self.run_kit("snapshots", "unused").stdout, "")

    def test_the_files_of_version_0_4_still_match(self):
        folder = self.project / "snapshots/test_inner"
        for number, parameter in enumerate(("one", "two")):
            first = f"test_a.{parameter}.sandbox"
            for new, old in {
                f"server.{number}.sandbox": first,
                f"test_a.{parameter}.server": f"{first}.2",
                f"test_b.{parameter}.server": f"{first}.3",
                f"server.{number}.sandbox.2": f"{first}.4",
            }.items():
                (folder / f"{new}.snap").rename(folder / f"{old}.snap")
        self.assertTrue(self.passes("pytest"))


@needs_module("pytest")
class TmpPath(SnapshotsCase):
    def setUp(self):
        super().setUp()
        self.write("test_inner.py", program("runners/tmp_path_snapshot.py"))
        self.assertTrue(self.passes("pytest", *PLUGIN, mode="always"))
        [self.file] = self.stored()

    def test_it_has_a_placeholder_and_so_matches_twice(self):
        self.assertIn("[TMP_PATH]/a [PYTEST_TMP]/other0", self.file.read_text())
        self.assertTrue(self.passes("pytest", *PLUGIN))

    def test_a_snapshot_that_names_a_fixed_folder_still_matches(self):
        text = self.file.read_text().replace("[TMP_PATH]", "[PYTEST_TMP]/test_it0")
        self.file.write_text(text.replace("[PYTEST_TMP]", "[PROJECT]/fixed"))
        self.assertTrue(self.passes("pytest", *PLUGIN, "--basetemp=fixed"))
        self.assertFalse(self.passes("pytest", *PLUGIN, "--basetemp=other"))
