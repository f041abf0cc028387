"""Tests whose own fixtures move the home. Each must pass."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from skyreach_testkit import Layout, Sandbox

WRITES_CONFIG = ["sh", "-c", "mkdir -p ~/.config; echo x > ~/.config/app"]
SHOW = ["sh", "-c", "echo $HOME $TMPDIR ${XDG_CONFIG_HOME-unset}"]


@pytest.fixture
def moved(monkeypatch, tmp_path):
    for name in ("HOME", "TMPDIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    return tmp_path


def check(sandbox, home):
    sandbox.assert_exit(sandbox.run(SHOW), stdout=f"{home} {home} {home}\n")
    assert sandbox.home == home
    with pytest.raises(AssertionError, match=r"created ~/\.config/app"), sandbox.assert_unchanged():
        sandbox.run(WRITES_CONFIG, check=True)
    assert (home / ".config/app").exists()


def test_before_the_sandbox(moved, sandbox):
    check(sandbox, moved)


def test_after_the_sandbox(sandbox, moved):
    check(sandbox, moved)


def test_before_a_block(moved):
    with Sandbox() as sandbox:
        check(sandbox, moved)
    assert (moved / ".config/app").exists()


class TestAutouse:
    @pytest.fixture(autouse=True)
    def always(self, moved):
        (moved / ".ssh").mkdir()
        (moved / ".ssh/config").write_text("the test's own")

    def test_it(self, sandbox, tmp_path):
        check(sandbox, tmp_path)
        sandbox.assert_exit(sandbox.run(["sh", "-c", "cat ~/.ssh/config"]), stdout="the test's own")

    def test_a_layout_for_the_private_home_is_refused_with_a_cure(self):
        layout = Layout({"~/.apprc": "laid out"})
        with Sandbox(layout=layout) as sandbox:
            with pytest.raises(ValueError, match=r'{"HOME": "{home}"}'):
                sandbox.run(["true"])
            sandbox.run(["true"], env={"HOME": "{repo}"})
            with pytest.raises(ValueError, match="moved HOME"):
                sandbox.run(["true"], env={**os.environ, "X": "1"})
            sandbox.env["HOME"] = "{home}"
            sandbox.assert_exit(sandbox.run(["sh", "-c", "cat ~/.apprc"]), stdout="laid out")


class TestOtherFolders:
    @pytest.fixture(autouse=True)
    def always(self, monkeypatch, tmp_path):
        monkeypatch.setenv("TMPDIR", str(tmp_path))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))

    def test_tmp_is_where_commands_leave_their_files(self, sandbox):
        made = sandbox.run(["sh", "-c", "touch $TMPDIR/left; echo $TMPDIR/left"]).stdout.strip()
        assert list(map(str, sandbox.tmp.iterdir())) == [made]
        sandbox.env["TMPDIR"] = "{repo}.kit/tmp"
        assert sandbox.run(["printenv", "TMPDIR"]).stdout == f"{sandbox.tmp}\n"

    def test_changes_are_seen_under_their_usual_names(self, sandbox, tmp_path):
        with pytest.raises(AssertionError, match=r"created ~/\.config/app"), sandbox.assert_unchanged():
            sandbox.run(["sh", "-c", "mkdir $XDG_CONFIG_HOME; echo 1 > $XDG_CONFIG_HOME/app"])
        with sandbox.assert_changes(deleted=["~/.config/app"]) as changes:
            sandbox.run(["rm", tmp_path / "config/app"])
        assert changes.deleted == [tmp_path / "config/app"]

    def test_a_layout_that_commands_would_not_see_is_refused_with_a_cure(self):
        with Sandbox(layout=Layout({"~/.apprc": ""})) as sandbox:
            sandbox.run(["true"])
        with Sandbox(layout=Layout({"~/.config/app": ""})) as sandbox:
            with pytest.raises(ValueError, match=r'{"XDG_CONFIG_HOME": None}'):
                sandbox.run(["true"])
            sandbox.env["XDG_CONFIG_HOME"] = None
            sandbox.run(["true"])


class TestWiderScope:
    @pytest.fixture(scope="class", autouse=True)
    def for_the_class(self, tmp_path_factory):
        with pytest.MonkeyPatch.context() as patch:
            for name in ("HOME", "TMPDIR", "XDG_CONFIG_HOME"):
                patch.setenv(name, str(tmp_path_factory.mktemp("wide")))
            yield

    @pytest.mark.parametrize("attempt", [1, 2])
    def test_it_gives_way(self, sandbox, attempt):
        home, tmp, config = sandbox.run(SHOW).stdout.split()
        assert (home, config) == (f"{sandbox.path}.kit/home", "unset")
        assert os.path.samefile(tmp, sandbox.tmp)
        assert str(sandbox.home) == home


os.environ.update(ON_IMPORT="kept", REMOVED="kept", CHANGED="kept")
NAMES = "$FORMAT $ON_IMPORT $REMOVED $CHANGED $OWN $HOME"


def built(sandbox):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OWN", "same")
        sandbox.run(
            ["sh", "-c", f"echo {NAMES} > seen"], check=True, env={**os.environ, "PYTHON": sys.executable}
        )
    assert (sandbox.path / "seen").read_text() == f"kept kept kept same {sandbox.path}.kit/home\n"


def copied(sandbox):
    built(sandbox)


@pytest.fixture
def with_variables(monkeypatch, moved):
    for name, value in {"FORMAT": "json", "CHANGED": "changed", "OWN": "same"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("REMOVED")


def test_a_build_has_none_of_the_asking_tests_variables(sandbox, with_variables):
    sandbox.build_once(built)
    with Sandbox(layout=Layout.from_build(copied)) as copy:
        copy.assert_exit(copy.run(["printenv", "FORMAT"]), stdout="json\n")


def test_nor_if_a_thread_of_the_test_asks(sandbox, with_variables):
    with ThreadPoolExecutor() as pool:
        pool.submit(sandbox.build_once, lambda build: built(build)).result()


def test_a_build_finds_git_although_the_test_has_replaced_path(sandbox, monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    sandbox.build_once(lambda build: build.git("init"))
