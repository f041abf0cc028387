import os

from skyreach_testkit import Layout
from skyreach_testkit.files.tree import is_within, walk
from tests.support import ScratchCase


class Trees(ScratchCase):
    def setUp(self):
        super().setUp()
        self.root = self.sandbox(layout=Layout({"a/x": "", "a/y/z": "", "a.txt": "", "b/": None})).path
        os.symlink("a", self.root / "link")

    def test_a_walk_is_sorted_has_parents_first_and_follows_no_link(self):
        names = [name for name, _ in walk(str(self.root), "~/")]
        self.assertEqual(names, ["~/a/", "~/a/x", "~/a/y/", "~/a/y/z", "~/a.txt", "~/b/", "~/link"])

    def test_a_skipped_folder_is_not_entered(self):
        names = [name for name, _ in walk(str(self.root), skip=lambda name, _: name == "a/")]
        self.assertEqual(names, ["a.txt", "b/", "link"])

    def test_a_folder_that_vanishes_is_reported_and_the_walk_goes_on(self):
        errors = []
        for name, entry in walk(str(self.root), on_error=lambda name, _: errors.append(name)):
            if name == "b/":
                os.rmdir(entry.path)
        self.assertEqual((errors, name), (["b/"], "link"))

    def test_within_goes_by_whole_names(self):
        self.assertTrue(is_within("/app", "/app"))
        self.assertTrue(is_within("/app/x", "/"))
        self.assertFalse(is_within("/apple", "/app"))

    def test_links_are_followed_on_request_but_never_the_folder_itself(self):
        path = f"{self.root}/link/x"
        self.assertFalse(is_within(path, f"{self.root}/a"))
        self.assertTrue(is_within(path, f"{self.root}/a", follow_links=True))
        self.assertFalse(is_within(path, f"{self.root}/link", follow_links=True))
