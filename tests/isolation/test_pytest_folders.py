"""Commands can write to the temporary folders of this pytest run, and not to those of another."""

from tests.support import ScratchCase, needs_landlock, needs_module, program

START = program("isolation/pytest_folders.py")
EVERY_WAY = program("isolation/pytest_folders_every_way.py")


@needs_landlock
@needs_module("pytest")
class PytestFolders(ScratchCase):
    def assertPasses(self, tests, *options, **env):
        self.write("test_it.py", START + tests)
        done = self.python("-m", "pytest", *options, env=env)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def test_under_the_fixture_the_mixin_and_a_plain_block(self):
        self.assertPasses(EVERY_WAY)
        self.assertPasses(EVERY_WAY, f"--basetemp={self.scratch / 'given'}")

    @needs_module("xdist")
    def test_under_xdist(self):
        self.assertPasses(EVERY_WAY, "-n", "2")

    def test_a_base_in_the_given_folder_is_not_wiped_on_the_kits_account(self):
        kept = self.write(self.scratch / "given/kept", "")
        tests = "def test(sandbox): assert writes(sandbox, sandbox.path)"
        self.assertPasses(tests, f"--basetemp={kept.parent}", TEST_REPO_BASE=str(kept.parent / "base"))
        self.assertTrue(kept.exists())

    def test_nor_is_anything_else_there_until_a_test_asks_pytest_for_a_folder(self):
        kept = self.write(self.scratch / "given/kept", "")
        self.assertPasses("def test(sandbox): sandbox.run(['true'])", f"--basetemp={kept.parent}")
        self.assertTrue(kept.exists())
        late = "def test(sandbox, tmp_path_factory):\n    sandbox.run(['true'])\n"
        late += "    assert writes(sandbox, tmp_path_factory.mktemp('late'))"
        self.assertPasses(late, f"--basetemp={kept.parent}")

    def test_the_folder_is_not_made_in_one_that_goes_with_a_test(self):
        self.assertPasses(program("isolation/moved_tempdir.py"))

    def test_pytest_makes_no_folder_on_the_kits_account(self):
        self.assertPasses("def test(sandbox): sandbox.run(['true'])")
        self.assertEqual(list(self.tmp.glob("pytest-*")), [])

    def test_pytest_may_have_no_such_folders(self):
        self.assertPasses("def test(sandbox): assert writes(sandbox, sandbox.path)", "-p", "no:tmpdir")
