"""A layout on a file system that ignores case. Here a hard link gives a new file its other spelling."""

import os
from unittest import mock

from skyreach_testkit import Layout
from skyreach_testkit.files import nodes
from tests.support import ScratchCase, needs_program

TWINS = {"A": "a", "cafe\u0301": "caf\u00e9"}


class IgnoredCase(ScratchCase):
    def setUp(self):
        super().setUp()
        create_node = nodes.create_node

        def create_under_both_names(path, node):
            create_node(path, node)
            folder, name = os.path.split(path)
            if name in TWINS and not os.path.lexists(f"{folder}/{TWINS[name]}"):
                os.link(path, f"{folder}/{TWINS[name]}")

        self.enter(mock.patch.object(nodes, "create_node", create_under_both_names))

    def test_both_names_are_in_the_error_and_nothing_is_left(self):
        for first, second in TWINS.items():
            for folder in ("", "~/", "sub/"):
                layout = Layout({f"{folder}0": "", folder + first: "", f"{folder}{second}/below": ""})
                with (
                    self.subTest(folder + first),
                    self.assertRaisesRegex(ValueError, f"{first!r} and {second!r}.*rename"),
                ):
                    self.sandbox(layout=layout)
        self.assertEqual(self.kept(), [])

    @needs_program("git")
    def test_so_they_are_for_another_repository(self):
        with self.assertRaisesRegex(ValueError, "'A' and 'a'"):
            self.sandbox().add_repo("other", Layout({"A": "", "a": ""}))
