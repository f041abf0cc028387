"""The scripts folder of the suite's Python comes after the test's PATH, and before the machine's."""

import os
import sysconfig
import venv
from unittest import mock

from tests.support import ScratchCase, sandbox_warnings, skip_unless


@skip_unless(os.path.exists(f"{sysconfig.get_path('scripts')}/python3"), "python3 in the scripts folder")
class ActivatedEnvironment(ScratchCase):
    def setUp(self):
        super().setUp()
        venv.create(self.project / "env", symlinks=True)
        self.path = f"{self.project}/env/bin:{os.defpath}"
        self.enter(sandbox_warnings("error"))

    def found(self, name="python3", **options):
        return os.path.dirname(self.sandbox().run([name, "-V"], check=True, **options).args[0])

    def test_one_that_the_test_puts_first_wins_however_it_does_so(self):
        for path in (self.path, f"{self.project}/env/bin:{os.environ['PATH']}"):
            found = [self.found(env={"PATH": path}), self.found(env={**os.environ, "PATH": path})]
            with mock.patch.dict(os.environ, PATH=path):
                found.append(self.found())
            self.assertEqual(found, [f"{self.project}/env/bin"] * 3)

    def test_it_beats_node_modules_and_is_what_an_alias_runs(self):
        self.write("node_modules/.bin/tool", "#!/bin/sh\necho installed")
        fresh = self.write("build/tool", "#!/bin/sh\necho fresh")
        box = self.sandbox(aliases={"other": ["tool"]}, env={"PATH": f"{fresh.parent}:{os.environ['PATH']}"})
        self.assertEqual([box.run([name]).stdout for name in ("tool", "other")], ["fresh\n"] * 2)

    def test_one_that_the_developer_has_activated_does_not_even_behind_a_folder_of_the_tests(self):
        self.machine_has(PATH=self.path)
        self.assertEqual(self.found(), sysconfig.get_path("scripts"))
        self.assertEqual(self.found(env={"PATH": f"{self.tmp}:{self.path}"}), sysconfig.get_path("scripts"))
