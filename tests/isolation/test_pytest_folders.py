"""Commands can write to the temporary folders of this pytest run, and not to those of another."""

from tests.support import ScratchCase, needs_landlock, needs_module

START = """
import os, tempfile, threading, pytest
from pathlib import Path
from skyreach_testkit import Sandbox, SandboxTestCase
pytest_plugins = "skyreach_testkit.pytest_plugin"

def writes(sandbox, folder):
    script = 'cd "$1" && echo x > new$$ && cat new$$ && rm new$$'
    return sandbox.run(["sh", "-c", script, "sh", folder]).exit_code == 0
"""
EVERY_WAY = """
def test_a_running_program_reaches_a_folder_that_is_made_later(sandbox, request):
    process = sandbox.spawn(["sh", "-c", 'read folder; touch "$folder/late"'])
    process.send_line(str(request.getfixturevalue("tmp_path")))
    assert process.wait().exit_code == 0

@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("shared")

def test_fixture(sandbox, tmp_path, shared):
    assert writes(sandbox, tmp_path) and writes(sandbox, shared)

class TestMixin(SandboxTestCase):
    @pytest.fixture(autouse=True)
    def folder(self, tmp_path):
        self.tmp_path = tmp_path

    def test_it(self):
        assert writes(self.sandbox, self.tmp_path)

def test_plain_block_on_another_thread(tmp_path):
    def work():
        with Sandbox() as sandbox:
            done.append(writes(sandbox, tmp_path))
    done = []
    thread = threading.Thread(target=work)
    thread.start(), thread.join()
    assert done == [True]

def test_the_run_ends_at_its_own_folder(sandbox, tmp_path_factory):
    run = tmp_path_factory.getbasetemp()
    if "PYTEST_XDIST_WORKER" in os.environ:
        run = run.parent
    assert writes(sandbox, run)
    assert not writes(sandbox, run.parent) and not writes(sandbox, Path(__file__).parent)

def test_a_folder_that_the_suite_has_made_the_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with Sandbox() as sandbox:
        assert writes(sandbox, tmp_path)

def test_a_base_and_a_project_in_there_leave_it_writable(tmp_path):
    with Sandbox(project_root=tmp_path, base=tmp_path / "base") as sandbox:
        assert writes(sandbox, tmp_path) and not writes(sandbox, Path(__file__).parent)
"""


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
        self.assertPasses("""
def test_first(sandbox, monkeypatch):
    with tempfile.TemporaryDirectory() as own:
        monkeypatch.setattr(tempfile, "tempdir", own)
        sandbox.run(["true"])

def test_second(sandbox, tmp_path):
    assert writes(sandbox, tmp_path)
""")

    def test_pytest_may_have_no_such_folders(self):
        self.assertPasses("def test(sandbox): assert writes(sandbox, sandbox.path)", "-p", "no:tmpdir")
