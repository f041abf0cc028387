"""Real programs give the same exit code, streams and files on both sides."""

import os

from tests.support import GIT_WITHOUT_MAINTENANCE, PYTHON, needs_module, needs_program, program

from .case import BothSides

RICH = program("differential/rich_app.py")
CLICK = program("differential/click_app.py")
ARGPARSE = """
import argparse
parser = argparse.ArgumentParser(prog="app", description="word " * 40)
parser.add_argument("count", type=int)
print(parser.parse_args())
"""
NODE = program("differential/node_app.js")


class Programs(BothSides):
    def same(self, codes, *commands, environ=(), files=()):
        """Run commands, each a list or a pair of that and keywords. ``codes`` are their exit codes."""
        seen = []
        for opened in (self.kit_side(), self.plain_side()):
            with opened as side:
                os.environ.update(environ)
                for name, text in dict(files).items():
                    (side.folder / name).write_text(text)
                pairs = [each if isinstance(each, tuple) else (each, {}) for each in commands]
                seen.append([side.observe(args, **{"input": "", **keywords}) for args, keywords in pairs])
        self.assertEqual(*seen)
        self.assertEqual([each["exit"] for each in seen[0]], codes, seen[0])

    @needs_module("rich")
    def test_rich(self):
        app = [PYTHON, "-c", RICH]
        self.same([0, 0], app, (app, {"add": {"FORCE_COLOR": "1", "TTY_INTERACTIVE": "0", "COLUMNS": "40"}}))

    @needs_module("click")
    def test_click(self):
        app = [PYTHON, "-c", CLICK, "out"]
        self.same([0, 1], (app, {"input": "Zoë\ny\n"}), (app, {"add": {"APP_NAME": "Ann"}}))

    def test_argparse(self):
        app = [PYTHON, "-c", ARGPARSE]
        self.same([0, 2], [*app, "--help"], [*app, "many"], environ={"COLUMNS": "50"})

    @needs_program("node")
    def test_node(self):
        app, environ = ["node", "-e", NODE], {"TZ": "Asia/Tokyo", "CI": "1"}
        self.same([4, 4], (app, {"input": "é"}), (app, {"add": {"FORCE_COLOR": "1"}}), environ=environ)

    @needs_program("git")
    def test_git(self):
        who = {"NAME": "Ann", "EMAIL": "ann@example.invalid", "DATE": "@1000000000 +0000"}
        environ = {f"GIT_{role}_{key}": who[key] for role in ("AUTHOR", "COMMITTER") for key in who}
        self.same(
            [128, 0, 0, 0, 0, 1],
            ["git", "status"],
            ["git", "init", "--quiet", "--initial-branch=trunk", "--object-format=sha1"],
            ["git", "add", "."],
            ([*GIT_WITHOUT_MAINTENANCE, "commit", "--file=-"], {"input": "First\n"}),
            ["git", "log", "--stat", "--date=local"],
            ["git", "commit", "--message=Nothing"],
            environ={**environ, "TZ": "EST5", "GIT_CONFIG_NOSYSTEM": "1"},
            files={"a.txt": "a\n"},
        )

    @needs_program("make")
    def test_make(self):
        files = {"Makefile": "out:\n\techo $(CURDIR:/%=) $(MODE) $(MAKELEVEL) > $@\nbad:\n\tfalse\n"}
        commands = [(["make"], {"add": {"MAKEFLAGS": "-n"}}), ["make"], ["make"], ["make", "bad"]]
        self.same([0, 0, 0, 2], *commands, environ={"MODE": "fast"}, files=files)

    @needs_program("sqlite3")
    def test_sqlite3(self):
        script = "create table t as select datetime(0, 'unixepoch', 'localtime'); select * from t;"
        app = ["sqlite3", "-init", os.devnull, "notes.db"]
        self.same([0, 1], (app, {"input": script}), [*app, "select * from gone"], environ={"TZ": "EST5"})

    @needs_program("gpg")
    def test_gpg(self):
        app = ["gpg", "--quiet", "--batch", "--no-autostart"]  # So no agent outlives the plain side.
        self.same(
            [0, 0, 0, 2],
            [*app, "--enarmor", "a.txt"],
            [*app, "--output", "back.txt", "--dearmor", "a.txt.asc"],
            [*app, "--list-keys"],
            [*app, "--verify", "a.txt"],
            files={"a.txt": "a\n"},
        )
