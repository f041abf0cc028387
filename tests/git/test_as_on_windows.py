"""The steps that the kit takes with git on Windows, tried with this system's git."""

from unittest import mock

from skyreach_testkit import Layout
from skyreach_testkit.git import seed
from skyreach_testkit.system import conventions, files
from tests.support import ScratchCase, needs_program

LAYOUT = Layout({"a b": "x\r\n", "bin/run": "#!/x\n", "ignored": "#!/x\n", ".gitignore": "ignored\n"})


@needs_program("git")
class AsOnWindows(ScratchCase):
    def setUp(self):
        super().setUp()
        self.enter(mock.patch.object(conventions, "INDEX_HOLDS_LSTAT", False))
        self.enter(mock.patch.dict(seed._images, clear=True))

    def test_the_first_commit_is_the_same_without_an_executable_bit(self):
        usual = self.sandbox(layout=LAYOUT, init_git=True).git("rev-parse", "HEAD")
        seed._images.clear()
        with (
            mock.patch.object(files, "HAS_EXECUTABLE_BIT", False),
            mock.patch.object(conventions, "REPOSITORY_CONFIG", "[core]\n\tfilemode = false\n"),
        ):
            box = self.sandbox(layout=LAYOUT, init_git=True)
        self.assertEqual(box.git("rev-parse", "HEAD"), usual)

    def test_git_refreshes_a_repository_that_is_written_from_memory(self):
        for _ in range(2):
            self.assertEqual(self.sandbox(layout=LAYOUT, init_git=True).git("diff-index", "HEAD"), "")

    def test_git_refreshes_a_copy_and_still_sees_what_differs(self):
        def build(box):
            box.add_repo("main", LAYOUT)
            box.git("worktree", "add", "../linked", cwd="main")

        box = self.sandbox(layout=Layout.from_build(build).merge({"main/a b": "y\r\n"}))
        self.assertEqual(box.git("diff-index", "--name-only", "HEAD", cwd="main"), "a b\n")
        self.assertEqual(box.git("diff-index", "--name-only", "HEAD", cwd="linked"), "")
