"""Each cure that the kit gives for a program that can't start works when it is followed."""

import ast
import re

from tests.support import ScratchCase

RUNS = "#!/bin/sh\necho ran\n"


class Cures(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox()

    def cure(self, pattern, *args, **options):
        """Run what must fail with a message that matches, and return the value in the pattern's group."""
        with self.assertRaisesRegex(OSError, pattern) as caught:
            self.box.run(*args, **options)
        match = re.search(pattern, str(caught.exception))
        return ast.literal_eval(match[1]) if match.groups() else None

    def assertRuns(self, *args, **options):
        self.box.assert_exit(self.box.run(*args, **options), stdout="ran\n")

    def test_a_bare_name_of_a_file_in_the_project(self):
        self.write("tool", RUNS)
        self.assertRuns(entry=[self.cure(r"The project has \./tool: write ('.*') in", entry=["tool"])])

    def test_a_file_of_the_project_among_the_arguments(self):
        for word in ("tool", "bin/tool"):
            self.write(word, RUNS)
            self.assertRuns(entry=self.cure(r"pass entry=(\[.*\])", [word]))

    def test_one_that_the_repos_file_hides_from_a_subfolder(self):
        self.write("bin/tool", RUNS)
        self.box.write("bin/tool", "")
        self.assertRuns(entry=[self.cure(r"write ('.*') in", entry=["bin/tool"], cwd="bin")], cwd="bin")

    def test_a_bare_name_of_a_file_in_the_working_directory(self):
        self.box.write("tool", RUNS)
        self.assertRuns([self.cure(r"isn't on PATH: write ('.*')", ["tool"])])

    def test_a_whole_command_in_one_word(self):
        self.write("bin/tool", RUNS)
        for word in ("echo ran", "bin/tool now", "sh -c 'echo ran'"):
            self.assertRuns(entry=self.cure(r"each word by itself: (\[.*\])", entry=[word]))

    def test_installing_or_building_it(self):
        self.cure(rf"(?s)Install it.*{self.project}/node_modules/.bin", entry=["tool"])
        self.write("node_modules/.bin/tool", RUNS)
        self.assertRuns(entry=["tool"])
        self.cure(rf"(?s)Build it first.*{self.project}/out/app", entry=["out/app"])
        self.write("out/app", RUNS)
        self.assertRuns(entry=["out/app"])

    def test_a_file_that_is_not_executable_or_has_no_interpreter(self):
        script = self.write("plain.sh", "echo ran")
        self.cure(r"chmod \+x on it, or put its interpreter first", entry=["plain.sh"])
        self.assertRuns(entry=["sh", "plain.sh"])
        script.chmod(0o755)
        self.cure("name its interpreter first", entry=["plain.sh"])
        self.assertRuns(entry=["sh", "plain.sh"])

    def test_a_folder(self):
        self.write("bin/tool", RUNS)
        self.cure("is a folder.*Name the program in it", entry=["{project}/bin"])
        self.assertRuns(entry=["{project}/bin/tool"])

    def test_a_script_after_the_entrys_second_word(self):
        self.write("main.sh", RUNS)
        self.cure("a later one can start with {project}/", entry=["sh", "-e", "main.sh"])
        self.assertRuns(entry=["sh", "-e", "{project}/main.sh"])
