"""The scripts folder of the suite's Python comes before PATH, even one that a test has set."""

import os
import sysconfig
import venv
from unittest import mock

from skyreach_testkit import SandboxWarning
from tests.support import ScratchCase, sandbox_warnings, skip_unless


@skip_unless(os.path.exists(f"{sysconfig.get_path('scripts')}/python3"), "python3 in the scripts folder")
class ActivatedEnvironment(ScratchCase):
    def setUp(self):
        super().setUp()
        venv.create(self.project / "env", symlinks=True)
        self.path = f"{self.project}/env/bin:{os.defpath}"
        self.enter(sandbox_warnings("error"))

    def test_a_program_of_it_that_is_passed_over_warns(self):
        box = self.sandbox()
        message = r"(?s)'python3' runs .* and not .*/app/env/bin/python3.*by its path"
        with self.assertRaisesRegex(SandboxWarning, message):
            box.run(["python3", "-V"], env={"PATH": self.path})
        with mock.patch.dict(os.environ, PATH=self.path), self.assertRaisesRegex(SandboxWarning, message):
            box.run(["python3", "-V"])

    def test_other_uses_of_path_are_silent(self):
        fake = self.write("fakes/python3", "#!/bin/sh\nexit 1\n")
        box = self.sandbox()
        box.run(["python3", "-V"], env={"PATH": fake.parent}, check=True)
        box.run([self.project / "env/bin/python3", "-V"], env={"PATH": self.path}, check=True)
        box.run(["sh", "-c", "python3 -V"], env={"PATH": self.path}, check=True)

    def test_one_that_the_developer_has_activated_is_silent(self):
        os.environ["PATH"] = self.path
        self.sandbox().run(["python3", "-V"], check=True)
