import os
import threading
from pathlib import Path

import pytest

from skyreach_testkit import Sandbox, SandboxTestCase
from tests.programs.isolation.pytest_folders import writes


def test_a_running_program_reaches_a_folder_that_is_made_later(sandbox, tmp_path, tmp_path_factory):
    process = sandbox.spawn(["sh", "-c", 'read folder; touch "$folder/late"'])
    process.send_line(str(tmp_path_factory.mktemp("late")))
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
