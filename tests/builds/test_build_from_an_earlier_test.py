"""A test that has a build's path from ``setUpClass`` never calls ``build_once`` itself."""

from pathlib import Path

from tests.support import ScratchCase


class BuildFromAnEarlierTest(ScratchCase):
    def test_its_program_is_made_executable_again_before_it_is_looked_up(self):
        def build(box):
            box.write("bin/true", "#!/bin/sh\necho built\n")
            (box.path / "bin/true").chmod(0o755)

        with self.new_sandbox() as box:
            program = Path(box.build_once(build), "bin/true")
        ways = [
            ({}, [program]),
            ({"entry": [program]}, []),
            ({"env": {"PATH": f"{program.parent}:/usr/bin:/bin"}}, ["true"]),
            ({"aliases": {"tool": [program]}}, ["tool"]),
        ]
        for settings, args in ways:
            program.chmod(0o644)
            with self.subTest(settings), self.new_sandbox(**settings) as box:
                self.assertEqual(box.run(args, check=True).stdout, "built\n")
