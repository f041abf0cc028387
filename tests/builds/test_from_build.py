import contextlib
import io
import os
import signal
import socket
import stat
import unittest
from pathlib import Path
from unittest import mock

from skyreach_testkit import Layout, SandboxTestCase, SandboxWarning, with_temp_repo
from skyreach_testkit.files import nodes
from tests.support import PYTHON, ScratchCase, needs_module, needs_program, program, sandbox_warnings, sh


def built_by(script):
    def prepare(sandbox):
        sh(sandbox, script, check=True)

    return Layout.from_build(prepare)


def state_of(root):
    found = {}
    for path in (root, *root.rglob("*")):
        status = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
        found[str(path.relative_to(root))] = (status.st_mode, status.st_mtime_ns, content)
    return found


class Copies(ScratchCase):
    def test_each_is_as_the_function_left_it_and_is_its_own(self):
        left = []

        def prepare(sandbox):
            sandbox.write("locked/old", "old", mode=0o400)
            sandbox.write("empty/", None, mode=0o2770)
            sandbox.write("~/.gnupg/", None, mode=0o700)
            sandbox.write("~/.rc", "rc")
            (sandbox.path / "link").symlink_to("locked/old")
            os.mkfifo(sandbox.path / "pipe")
            os.utime(sandbox.path / "locked/old", ns=(1, 123_456_789_012))
            (sandbox.path / "locked").chmod(0o555)
            left.append((state_of(sandbox.path), state_of(sandbox.home)))

        layout = Layout.from_build(prepare)
        self.assertEqual(left, [])
        for _ in range(2):
            with self.new_sandbox(layout=layout) as box:
                self.assertEqual([(state_of(box.path), state_of(box.home))], left)
                sh(box, "echo more >> ~/.rc; rmdir empty", check=True)

    def test_it_shares_its_build_with_build_once(self):
        calls = []
        prepare = calls.append
        box = self.sandbox(layout=Layout.from_build(lambda sandbox: None))
        box.build_once(prepare)
        self.sandbox(layout=Layout.from_build(prepare))
        self.sandbox(layout=Layout.from_build(prepare).merge({"a": ""}))
        self.assertEqual(len(calls), 1)

    def test_a_dead_socket_is_left_out(self):
        def prepare(sandbox):
            os.chdir(sandbox.path)
            with socket.socket(socket.AF_UNIX) as server:
                server.bind("socket")

        self.assertEqual(os.listdir(self.sandbox(layout=Layout.from_build(prepare)).path), [])

    def test_a_programs_deep_paths_are_no_obstacle(self):
        deep = "/".join(["a-long-name"] * 20)
        self.assertTrue((self.sandbox(layout=built_by(f"mkdir -p {deep}")).path / deep).is_dir())

    @needs_program("make")
    def test_make_sees_it_as_up_to_date_until_a_source_changes(self):
        layout = built_by(
            r"printf 'a: z\n\tcp z a\n' > Makefile; touch -d '1 hour ago' z; make; touch -r z a"
        )
        self.assertEqual(self.sandbox(layout=layout).run(["make", "-q"]).returncode, 0)
        self.assertEqual(self.sandbox(layout=layout.merge({"z": "new"})).run(["make", "-q"]).returncode, 1)

    def test_it_may_use_another_build(self):
        def tool(sandbox):
            sandbox.write("tool", "#!/bin/sh\necho ran")

        def prepare(sandbox):
            sh(sandbox, 'ln -s "$1" absolute; ln -sr "$1" ~/relative', sandbox.build_once(tool) / "tool")

        box = self.sandbox(layout=Layout.from_build(prepare))
        self.assertEqual(sh(box, "./absolute; ~/relative").stdout, "ran\nran\n")


class MergeAndWithout(ScratchCase):
    def test_they_apply_in_order(self):
        built = built_by("mkdir d; echo built | tee a b d/c ~/.rc; chmod 600 a b")
        layout = built.merge({"a": "new", "b": "#!", "e/f": ""}).without("d", "~/.rc").merge({"d": "file"})
        box = self.sandbox(layout=layout)
        self.assertEqual(sorted(os.listdir(box.path)), ["a", "b", "d", "e"])
        self.assertEqual([(box.path / name).read_text() for name in "ad"], ["new", "file"])
        self.assertEqual([stat.S_IMODE((box.path / name).stat().st_mode) for name in "ab"], [0o600, 0o711])
        self.assertEqual(os.listdir(box.home), [])
        self.assertEqual((self.sandbox(layout=built).path / "a").read_text(), "built\n")

    def test_a_replaced_source_does_not_run_the_builds_bytecode(self):
        def prepare(sandbox):
            for name in ("changed", "same"):
                sandbox.write(f"{name}.py", "print('old')")
            # Python trusts this kind whatever the time, as it does the usual kind within one second.
            sandbox.run([PYTHON, "-m", "compileall", "--invalidation-mode=unchecked-hash", "."], check=True)

        box = self.sandbox(layout=Layout.from_build(prepare).merge({"changed.py": "print('new')"}))
        self.assertEqual([path.name[:5] for path in box.path.glob("__pycache__/*")], ["same."])
        self.assertEqual(sh(box, '"$1" -c "import changed, same"', PYTHON).stdout, "new\nold\n")

    def test_a_build_can_be_laid_over_a_mapping(self):
        layout = Layout({"a": "old", "b": "old", "c": "old"}).merge(
            built_by("echo built | tee a b").without("b")
        )
        box = self.sandbox(layout=layout.without("c"))
        self.assertEqual({p.name: p.read_text() for p in box.path.iterdir()}, {"a": "built\n", "b": "old"})

    def test_mistakes_are_refused_and_leave_no_sandbox(self):
        built = built_by(f"touch a; ln -s {self.home} out")
        for layout, message in (
            (built.without("b"), "'b' is not in <Layout of a, out>"),
            (built.merge({"a/b": ""}), "'a' is a file, not a folder"),
            (built.merge({"out/b": ""}), "'out' is a link, not a folder"),
            (built_by("rm -r ~ && ln -s / ~"), "replaced its own folder"),
        ):
            with self.subTest(message), self.assertRaisesRegex(ValueError, message):
                self.sandbox(layout=layout, isolation=None)
        self.assertEqual(list(self.base.glob("suite/*-[0-9]*")), [])
        self.assertRaisesRegex(ValueError, "two layouts from builds", built.merge, built)
        self.assertRaisesRegex(TypeError, "from_build takes a function", Layout.from_build, "make")
        self.assertRaisesRegex(
            ValueError, "call add_repo in the build's", self.sandbox().add_repo, "x", built
        )

    def test_an_unreadable_file_is_explained(self):
        layout = Layout.from_build(lambda sandbox: sandbox.write("closed", "", mode=0))
        self.sandbox(layout=Layout.from_build(lambda sandbox: None))  # For its imports.
        with self.as_ordinary_user(), self.assertRaisesRegex(ValueError, "closed unreadable.*modes="):
            self.sandbox(layout=layout)

    def test_layouts_compare_by_their_function_and_changes(self):
        layout = Layout.from_build(print)
        self.assertEqual({layout.merge({"a": ""})}, {Layout.from_build(print).merge({"a": ""})})
        for other in (Layout(), Layout.from_build(repr), layout.without("a")):
            self.assertNotEqual(layout, other)
        self.assertEqual(repr(layout), "<Layout from the build 'print'>")


class NoWayBack(ScratchCase):
    SPELLINGS = r"""
        echo "$PWD/x" > repo; echo "$HOME/x" > home; echo "$TMPDIR/../home/x" > short
        echo "$TMUX_TMPDIR" > sockets
        realpath -m --relative-to=. ~/x > relative; realpath -m --relative-to=../.. x > from-base
        echo "$PWD/x" | sed 's#/#\\/#g' > json; echo "$PWD/x" | sed 's#/#%2F#g' > url
        printf 'caf\351 %s\r\n' "$PWD" > latin-1; basename "$PWD" > name; echo "$PWD" > ~/.rc
        ln -s "$PWD/x" to-repo; ln -sr ~/x to-home; ln -s "$PWD" ~/to-repo; chmod 400 repo
    """

    def contents(self, box):
        paths = [*box.path.iterdir(), box.home / ".rc", box.home / "to-repo"]
        return {path: os.readlink(path) if path.is_symlink() else path.read_bytes() for path in paths}

    def test_every_spelling_is_what_the_function_would_have_written_in_the_copy(self):
        with self.new_sandbox(layout=built_by(self.SPELLINGS), strict=True) as box:
            copied = self.contents(box)
            sh(box, "rm -f * ~/to-repo\n" + self.SPELLINGS, check=True)
            for contents in (copied, rewritten := self.contents(box)):
                sockets = contents.pop(box.path / "sockets")  # Its form depends on the length of the name.
                self.assertIn(contents[box.path / "short"].split(b"/")[-5], sockets)
            self.assertEqual(copied, rewritten)

    def test_the_short_link_works_before_any_command_and_goes_at_the_end(self):
        layout = built_by('touch ~/x; printf "$TMPDIR/../home/x" > text; ln -s "$TMPDIR/../home/x" link')
        with self.new_sandbox(layout=layout) as box:
            self.assertEqual(Path((box.path / "text").read_text()).resolve(), box.home / "x")
            self.assertEqual(os.readlink(box.path / "link"), f"{box.path}.kit/tmp/../home/x")
        self.assertEqual(os.listdir(self.tmp), [])

    def test_a_base_behind_a_link_and_another_base(self):
        (self.scratch / "real").mkdir()
        (self.scratch / "link").symlink_to("real")
        layout = built_by('printf "$PWD" > plain; printf "$PWD" | sed s#/real/#/link/# > linked')
        box = self.sandbox(layout=layout, base=self.scratch / "link")
        self.assertEqual(Path((box.path / "linked").read_text()).resolve(), box.path)
        box = self.sandbox(layout=layout, base=self.scratch / r"other \1")
        self.assertEqual((box.path / "plain").read_text(), str(box.path))

    def test_a_virtual_environment_is_the_copys(self):
        def prepare(sandbox):
            sandbox.run([PYTHON, "-m", "venv", "--without-pip", "env"], check=True)
            sandbox.write("where.py", f"PATH = {str(sandbox.path)!r}")
            sandbox.write("plain.py", "")
            sandbox.run([PYTHON, "-m", "compileall", "where.py", "plain.py"], check=True)

        box = self.sandbox(layout=Layout.from_build(prepare), strict=True)
        self.assertEqual([path.name[:6] for path in box.path.glob("__pycache__/*")], ["plain."])
        script = ". env/bin/activate; python -c 'import sys, where; print(sys.prefix, where.PATH)'"
        self.assertEqual(sh(box, script).stdout, f"{box.path}/env {box.path}\n")

    def test_a_binary_file_is_left_alone_and_named_once(self):
        layout = built_by(r'printf "\0$PWD" > a.db; printf "\0$TMPDIR" > ~/b.db; printf "\0" > fine.db')
        with sandbox_warnings() as warnings:
            self.sandbox(layout=layout.without("a.db", "~/b.db"))
        self.assertEqual(warnings, [])
        with sandbox_warnings() as warnings:
            box = self.sandbox(layout=layout)
            self.sandbox(layout=layout.merge({"c": ""}))
        [warning] = warnings
        self.assertRegex(str(warning.message), r"(?s)'prepare', these binary.*:\n +a.db\n +~/b.db$")
        self.assertIn(b"/builds/", (box.path / "a.db").read_bytes())

    def test_other_forms_that_cannot_be_changed_are_named_too(self):
        def prepare(sandbox):
            for encoding in ("utf-16-le", "utf-16-be"):
                sandbox.write(encoding, str(sandbox.path).encode(encoding))
            sandbox.write("with-length", b"\x01\x50" + bytes(sandbox.path))

        with self.assertRaisesRegex(AssertionError, "utf-16-be\n +utf-16-le\n +with-length"):
            self.sandbox(layout=Layout.from_build(prepare), strict=True)

    def test_where_that_warning_is_an_error_it_fails_every_test(self):
        layout = built_by(r'printf "\0$PWD" > a.db')
        for _ in range(2):
            with sandbox_warnings("error"), self.assertRaisesRegex(SandboxWarning, "a.db"):
                self.sandbox(layout=layout)
        with sandbox_warnings():
            self.sandbox(layout=layout)
        self.assertRaisesRegex(AssertionError, "a.db", self.sandbox, layout=layout, strict=True)


class LikeAnyLayout(ScratchCase):
    SCRIPT = 'echo old > a; echo "$PWD" > where; git init -q; git add a; git commit -qm a; echo rc > ~/.rc'

    def test_the_checks_see_only_what_the_test_changes(self):
        box = self.sandbox(layout=built_by(self.SCRIPT))
        with box.assert_unchanged(times=True):
            box.run(["git", "status"])
        with box.assert_changes(modified=["a", "~/.rc"]):
            sh(box, "echo new | tee a ~/.rc")

    def test_show_lists_only_what_the_test_changed(self):
        layout = built_by(
            self.SCRIPT + "; git init -q --bare b; git --git-dir=b --work-tree=. add a; mkfifo p"
        )
        with self.failing_sandbox(layout=layout) as box:
            sh(box, "echo new > a; git commit -qam new")
            self.fail()
        shown = self.run_kit("show", box.path).stdout
        self.assertRegex(shown, r"(?s)differ from the layout:\n +modified +a\n\n.*-old\n *\+new")

    def test_a_snapshot_is_the_same_as_from_a_mapping(self):
        self.write(
            "test_it.py",
            program("session/built_or_laid_out.py"),
        )
        for env in (
            {"BUILT": "", "SKYREACH_SNAPSHOTS": "always"},
            {"BUILT": "1", "SKYREACH_SNAPSHOTS": "no"},
        ):
            done = self.python("-m", "unittest", env=env)
            self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(self.kept(), [])


class Runners(ScratchCase):
    def run_cases(self, function):
        class Case(SandboxTestCase):
            project_root = self.project
            layout = Layout.from_build(function)

            def test_one(self):
                (self.repo / "a").unlink()

            test_two = test_one

        result = unittest.TestResult()
        unittest.defaultTestLoader.loadTestsFromTestCase(Case).run(result)
        return result

    def test_the_mixin(self):
        result = self.run_cases(lambda sandbox: sandbox.write("a", ""))
        self.assertEqual((result.testsRun, result.errors, result.failures), (2, [], []))

    def test_a_failed_build_fails_each_test_with_its_transcript(self):
        result = self.run_cases(lambda sandbox: sh(sandbox, "echo bro''ken; exit 3", check=True))
        self.assertEqual(
            (["broken" in text for _, text in result.failures], result.errors), ([True, True], [])
        )
        self.assertEqual([path.parent.name for path in self.kept()], ["builds"])

    def test_a_skip_skips_each_test(self):
        result = self.run_cases(lambda sandbox: self.skipTest("no tool"))
        self.assertEqual(([why for _, why in result.skipped], result.errors), (["no tool"] * 2, []))

    def test_with_temp_repo(self):
        with with_temp_repo(layout=built_by('echo "$REPO_ROOT" > a'), project_root=self.project) as repo:
            self.assertEqual((repo / "a").read_text(), f"{repo}\n")

    @needs_module("pytest", "xdist")
    def test_the_fixture_on_several_workers(self):
        self.write(
            "test_it.py",
            program("session/marked_with_a_build.py"),
        )
        done = self.python("-m", "pytest", "-p", "skyreach_testkit.pytest_plugin", "-n", "2")
        self.assertIn("4 passed", done.stdout)
        self.assertEqual(self.kept(), [])


class Interruption(ScratchCase):
    def setUp(self):
        super().setUp()
        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.default_int_handler)
        )

    def test_ctrl_c_ends_the_build_at_once(self):
        def prepare(sandbox):
            signal.raise_signal(signal.SIGINT)
            self.fail("the build went on")

        with contextlib.redirect_stderr(io.StringIO()), self.assertRaises(KeyboardInterrupt):
            self.sandbox(layout=Layout.from_build(prepare))

    def test_ctrl_c_ends_the_copy_at_the_next_file_and_leaves_nothing(self):
        press = mock.Mock(side_effect=lambda *_: signal.raise_signal(signal.SIGINT))
        with mock.patch.object(nodes, "create_node", press), self.assertRaises(KeyboardInterrupt):
            self.sandbox(layout=built_by("touch a b c"))
        self.assertEqual((press.call_count, list(self.base.glob("suite/*-[0-9]*"))), (1, []))
