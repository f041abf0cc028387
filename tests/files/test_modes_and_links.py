import os
import stat
from pathlib import Path

from skyreach_testkit import Layout
from skyreach_testkit.sandbox import session_of
from tests.support import ScratchCase, needs_program


def mode_of(path):
    return stat.S_IMODE(path.lstat().st_mode)


class Modes(ScratchCase):
    def test_a_file_a_folder_and_a_folder_above_get_theirs(self):
        files = {"~/.gnupg/gpg.conf": "", "key": "", "locked/a": "", "tool": "#!", "shared/": None}
        modes = {"~/.gnupg": 0o700, Path("key"): 0o600, "locked/": 0o555, "tool": 0o666, "shared": 0o1777}
        with self.as_ordinary_user(), self.new_sandbox(layout=Layout(files, modes=modes)) as box:
            paths = [box.home / ".gnupg", box.home / ".gnupg/gpg.conf"]
            paths += [box.path / name for name in ("key", "locked", "tool", "shared")]
            self.assertEqual(list(map(mode_of, paths)), [0o700, 0o644, 0o600, 0o555, 0o666, 0o1777])
        self.assertEqual(self.kept(), [])

    @needs_program("gpg")
    def test_gpg_accepts_the_home(self):
        box = self.sandbox(layout=Layout({"~/.gnupg/gpg.conf": ""}, modes={"~/.gnupg": 0o700}))
        self.assertNotIn("unsafe", box.run(["gpg", "--no-autostart", "--list-keys"], check=True).stderr)

    def test_a_mode_outlasts_a_merge_unless_that_gives_another(self):
        files = {"a.json": {"a": 1}, "b": "", "c": "", "d/": None}
        layout = Layout(files, modes=dict.fromkeys(files, 0o700)).merge(
            {"a.json": {"b": 2}, "b": "", "d/": None}
        )
        box = self.sandbox(layout=layout.merge(Layout({"c": ""}, modes={"c": 0o400})))
        self.assertEqual([mode_of(box.path / name) for name in files], [0o700, 0o700, 0o400, 0o700])
        self.assertEqual(box.read_json("a.json"), {"a": 1, "b": 2})

    def test_git_commits_them_and_the_links(self):
        for mode, expected in ((0o644, "100644"), (0o700, "100755")):
            box = self.sandbox(layout=Layout({"a": ""}, modes={"a": mode}, links={"b": "a"}), init_git=True)
            self.assertEqual(box.git("ls-files", "--stage").split()[::4], [expected, "120000"])
            self.assertEqual(box.git("diff-index", "HEAD"), "")

    def test_the_plan_has_the_modes_that_are_on_disk(self):
        layout = Layout({"a": "", "b": "", "c/d": "#!", "~/e": ""}, modes={"b": 0o664}, links={"f": "a"})
        self.addCleanup(os.umask, os.umask(0o022))
        for umask in (0o022, 0o077):
            os.umask(umask)
            box = self.sandbox(layout=layout)
            on_disk = {name: mode_of(box.path / name) for name in ("a", "b", "c/d")}
            self.assertEqual(session_of(box).opened.plan.modes, on_disk)
            self.assertEqual(on_disk["b"], 0o664)

    def test_write_gives_one(self):
        box = self.sandbox()
        self.assertEqual(mode_of(box.write("~/.netrc", "", mode=0o600)), 0o600)
        self.assertEqual(mode_of(box.write("~/.netrc", "again")), 0o600)
        self.assertEqual(mode_of(box.write("~/.netrc", "#!", mode=0o666)), 0o666)
        self.assertEqual(mode_of(box.write("a/b/", None, mode=0o700)), 0o700)
        self.assertEqual(mode_of(box.path / "a"), 0o755)
        self.assertEqual(mode_of(box.write("closed", "", mode=0)), 0)

    def test_bad_ones_are_refused_before_anything_is_written(self):
        box = self.sandbox()
        for mode, error in (
            *((mode, ValueError) for mode in (755, 644, 600, -1, 0o100644)),
            *((mode, TypeError) for mode in ("755", True, 1.0)),
        ):
            with self.subTest(mode):
                self.assertRaisesRegex(
                    error, "mode of 'a'.* such as 0o", Layout, {"a": ""}, modes={"a": mode}
                )
                self.assertRaisesRegex(error, "mode of 'a'.* such as 0o", box.write, "a", "", mode=mode)
        self.assertEqual(os.listdir(box.path), [])

    def test_bad_paths_are_refused(self):
        for modes, error, message in (
            ({"b": 0o700}, ValueError, "neither in this layout's files nor a folder above"),
            ({"../a": 0o700}, ValueError, "leaves the repo"),
            ({"link": 0o700}, ValueError, "no mode of its own"),
            ({"link/x": 0o700}, ValueError, "neither in"),
            ({"a": 0o700, "./a": 0o600}, ValueError, "twice"),
            (0o700, TypeError, "modes must be a mapping"),
        ):
            with self.subTest(modes), self.assertRaisesRegex(error, message):
                Layout({"a": ""}, modes=modes, links={"link": self.home})


class Links(ScratchCase):
    def test_they_have_their_targets(self):
        links = {"sub/up": "../a", "gone": Path("nowhere"), "~/.rc": "dotfiles/rc", "home": "~/dotfiles/rc"}
        box = self.sandbox(layout=Layout({"a": "A", "~/dotfiles/rc": "RC"}, links=links))
        self.assertEqual([os.readlink(box.path / name) for name in ("sub/up", "gone")], ["../a", "nowhere"])
        self.assertEqual([(box.home / ".rc").read_text(), (box.path / "home").read_text()], ["RC", "RC"])

    def test_they_merge_and_go_like_files(self):
        layout = Layout({"a": ""}).merge(Layout(links={"a": "b", "c": "d"})).without("c")
        self.assertEqual(layout, Layout(links={"a": "b"}))
        self.assertNotEqual(layout, Layout(links={"a": "c"}))

    def test_nothing_is_written_through_one(self):
        outside = self.write(self.home / "file", "mine")
        links = {
            "out": self.home,
            "file": outside,
            "new": self.home / "new",
            "up": "..",
            "~/.config": self.home,
        }
        before = mode_of(self.home), mode_of(outside)
        for attempt in (
            lambda: Layout({"out/x": ""}, links=links),
            lambda: Layout(links={**links, "out/x": "y"}),
            lambda: Layout(links=links).merge({"out/x/": None}),
            lambda: Layout({"out/x": ""}).merge(Layout(links=links)),
        ):
            self.assertRaisesRegex(ValueError, "'out' is a link, not a folder", attempt)
        box = self.sandbox(layout=Layout(links=links), init_git=True)
        box.run(["true"])
        for path in ("out/x", "file", "new", "up/x", "~/.config/x"):
            self.assertRaisesRegex(ValueError, "outside the sandbox", box.write, path, "", mode=0o777)
        self.assertRaisesRegex(ValueError, "outside the sandbox", box.write, "out/", None, mode=0o777)
        self.assertRaisesRegex(ValueError, "outside the sandbox", box.add_repo, "out/x")
        self.assertEqual((os.listdir(self.home), outside.read_text()), (["file"], "mine"))
        self.assertEqual((mode_of(self.home), mode_of(outside)), before)

    def test_bad_ones_are_refused(self):
        for links, error, message in (
            ({"a": "b"}, ValueError, "both in its files and in its links"),
            ({"b": ""}, ValueError, "is empty"),
            ({"b": "\0"}, ValueError, "NUL"),
            ({"b": None}, TypeError, "target of the link 'b'"),
            ({".git": "/real/.git"}, ValueError, "has .git in it"),
            ({"~/": "/"}, ValueError, "names nothing"),
            ({"/b": "a"}, ValueError, "leaves the repo"),
            ([("b", "a")], TypeError, "links must be a mapping"),
        ):
            with self.subTest(links), self.assertRaisesRegex(error, message):
                Layout({"a": ""}, links=links)

    def test_add_repo_takes_them_but_none_to_the_home(self):
        box = self.sandbox()
        other = box.add_repo("other", Layout({"a": ""}, modes={"a": 0o600}, links={"b": "a"}))
        self.assertEqual((mode_of(other / "a"), os.readlink(other / "b")), (0o600, "a"))
        self.assertRaisesRegex(ValueError, "'~/' paths", box.add_repo, "third", Layout(links={"a": "~/a"}))
