import os
from pathlib import Path

from skyreach_testkit import get_repo_path, get_repo_root
from tests.properties import for_all
from tests.support import ScratchCase

MARKERS = (".git", "pyproject.toml", "setup.cfg", "setup.py", "package.json")


class Root(ScratchCase):
    def test_the_variable_is_read_at_each_call(self):
        for root in ("/tmp/foo", "/tmp/with space /é"):
            os.environ["REPO_ROOT"] = root
            self.assertEqual(get_repo_root(), Path(root))
            self.assertEqual(get_repo_path("sessions"), Path(root, "sessions"))

    def test_the_variable_beats_the_fallback_without_calling_it(self):
        os.environ["REPO_ROOT"] = "/tmp/foo/"
        self.assertEqual(get_repo_path("a", fallback=self.fail), Path("/tmp/foo/a"))

    def test_a_relative_root_is_made_absolute(self):
        os.chdir(self.project)
        self.assertEqual(get_repo_root(fallback=lambda: "old"), self.project / "old")
        os.environ["REPO_ROOT"] = "../new"
        self.assertEqual(get_repo_root(), self.scratch / "new")

    def test_without_the_variable_the_apps_own_logic_decides(self):
        self.assertEqual(get_repo_path("a", fallback=lambda: self.home), self.home / "a")
        for blank in ("", "  "):
            os.environ["REPO_ROOT"] = blank
            self.assertEqual(get_repo_root(fallback=lambda: self.home), self.home)

    def test_without_a_fallback_it_is_the_nearest_project(self):
        for marker in MARKERS:
            with self.subTest(marker):
                self.write(f"in{marker}/{marker}", "")
                os.chdir(self.write(f"in{marker}/a/b/file", "").parent)
                self.assertEqual(get_repo_root(), self.project / f"in{marker}")

    def test_outside_any_project_it_is_the_working_directory(self):
        if any((folder / marker).exists() for folder in self.home.parents for marker in MARKERS):
            self.skipTest("the temp folder is inside a project")
        os.chdir(self.home)
        self.assertEqual(get_repo_root(), self.home)

    def test_importing_it_loads_neither_unittest_nor_subprocess(self):
        for module in ("skyreach_testkit", "skyreach_testkit.repo_root"):
            code = f"import sys; from {module} import get_repo_path; get_repo_path(); print(*sys.modules)"
            loaded = set(self.python("-S", "-c", code).stdout.split())
            self.assertEqual(loaded & {"unittest", "subprocess"}, set())
            self.assertEqual(
                {name for name in loaded if "skyreach" in name},
                {"skyreach_testkit", "skyreach_testkit.repo_root"},
            )


class Paths(ScratchCase):
    def setUp(self):
        super().setUp()
        os.environ["REPO_ROOT"] = "/srv/foo"

    def test_segments_that_stay_inside_are_joined(self):
        self.assertEqual(get_repo_path(), Path("/srv/foo"))
        for segments in (["a", Path("b")], ["a//b/"], ["x", "..", "a", "", "./b"], ["/srv/foo/a", "b"]):
            self.assertEqual(get_repo_path(*segments), Path("/srv/foo/a/b"))

    def test_segments_that_leave_are_refused(self):
        for segments in ([".."], ["a", "../../b"], ["a", "/etc"], ["../foobar"], ["/srv/foobar"]):
            with self.subTest(segments), self.assertRaisesRegex(ValueError, "outside the repo root /srv/foo"):
                get_repo_path(*segments)

    @for_all(lambda st: [st.lists(st.sampled_from(["..", ".", "", "/", "foo", "srv"]) | st.text("a./é "))])
    def test_any_segments_give_the_place_they_lead_to_or_an_error(self, segments):
        parts = ["srv", "foo"]
        for segment in segments:
            parts = [] if segment.startswith("/") else parts
            for part in segment.split("/"):
                parts = parts[:-1] if part == ".." else parts if part in ("", ".") else [*parts, part]
        if parts[:2] == ["srv", "foo"]:
            self.assertEqual(get_repo_path(*segments), Path("/", *parts))
        else:
            self.assertRaises(ValueError, get_repo_path, *segments)
