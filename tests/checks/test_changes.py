import contextlib
import os
from unittest import mock

from skyreach_testkit import Layout, SandboxWarning
from tests.snapshots.cases import LiveCase
from tests.support import ScratchCase, needs_program


class AssertChanges(LiveCase):
    layout = Layout({"a.txt": "one\n", "data/b.txt": "two\n", "~/.config/app": "width\n"})

    def unexpected(self, script, **patterns):
        message = self.failure(self.changes, script, **patterns)
        self.assertIn("Happened, but not expected:", message)
        return message

    def test_yields_sorted_absolute_paths(self):
        changes = self.changes(
            "touch z data/c data-1; echo x > a.txt; rm data/b.txt",
            created=["**"],
            modified=["a.txt"],
            deleted=["data/*"],
        )
        self.assertEqual(changes.created, sorted(self.repo / name for name in ("z", "data/c", "data-1")))
        self.assertEqual(changes.modified, [self.repo / "a.txt"])
        self.assertEqual(changes.deleted, [self.repo / "data/b.txt"])

    def test_a_folders_name_gets_a_hint_that_is_safe_to_print(self):
        message = self.unexpected("mkdir 'a\x1bb'; touch 'a\x1bb/file'", created=["a\x1bb"])
        self.assertIn(r"(for the folder itself, write a\x1bb/, and for the files in it, a\x1bb/**)", message)
        self.assertNotIn("\x1b", message)

    def test_a_glob_that_ends_in_a_slash_names_a_folder(self):
        changes = self.changes("mkdir -p shims other/deep ~/app", created=["shims/", "~/a*/"])
        self.assertCountEqual(changes.created, [self.repo / "shims", self.sandbox.home / "app"])
        self.changes("chmod 700 shims other", modified=["shims/"])
        self.changes("rmdir shims; touch shims", deleted=["shims/"], created=["shims"])
        self.changes("rm -r other", deleted=["**/deep/"])
        self.changes("mkdir .git; touch .git/HEAD", created=[".git/"])

    def test_the_home_that_the_kit_makes_is_no_folder_of_the_programs(self):
        with self.scratch.new_sandbox() as box:
            block = box.assert_changes(created=["~/**/"])
            with self.assertRaisesRegex(AssertionError, "didn't happen"), block:
                box.run(["true"])

    def test_a_folder_and_its_files_do_not_stand_for_each_other(self):
        self.assertIn(
            "not expected:\n  created a/file", self.unexpected("mkdir a; : >a/file", created=["a/"])
        )
        for script, globs, shown in (
            ("mkdir b", ["b/", "b/**"], "b/**"),
            ("mkdir c", ["c"], "c (for the folder itself, write c/,"),
            *((script, ["?/"], "?/") for script in ("mkdir -p a", "touch d", "ln -s a e")),
        ):
            self.assertIn(
                f"didn't happen:\n  created {shown}", self.failure(self.changes, script, created=globs)
            )

    def test_without_patterns_nothing_may_change(self):
        for script, line in (
            ("touch .hidden", "created .hidden"),
            ("echo more >> a.txt", "modified a.txt"),
            ("chmod +x a.txt", "modified a.txt (file -> executable)"),
            ("chmod 700 a.txt", "modified a.txt (mode 755 -> 700)"),
            ("ln -s nowhere link", "created link"),
            ("ln -sf elsewhere link", "modified link"),
            ("rm link; printf elsewhere > link", "modified link (link -> file)"),
            ("mkfifo pipe", "created pipe"),
            ("rm -r data", "deleted data/b.txt"),
        ):
            with self.subTest(script):
                self.assertIn(line, self.unexpected(script))

    def test_a_chmod_is_a_modification(self):
        self.changes("touch key; chmod 600 key", created=["key"])
        self.assertIn("modified key (mode 600 -> 666)", self.unexpected("chmod 666 key"))
        self.assertEqual(self.changes("chmod 600 key", modified=["key"]).modified, [self.repo / "key"])
        self.changes("chmod 600 ~/.config/app", modified=["~/.config/app"])

    def test_a_glob_that_ignore_covers_says_so(self):
        message = self.failure(self.changes, "touch data/c", created=["data/c"], ignore=["data"])
        self.assertIn("created data/c (ignore= covers it", message)

    def test_each_folder_is_listed_once_for_each_look_and_an_ignored_one_never(self):
        self.sandbox.write("data/modules/inner/file", "")
        for check in (self.assertChanges, self.assertUnchanged):
            for glob in ("data/modules", "data/modules/**", "**/modules/", self.repo / "data/modules"):
                with self.subTest(check=check.__name__, glob=str(glob)):
                    block = check(ignore=[glob])
                    with mock.patch("os.scandir", wraps=os.scandir) as scandir, block:
                        pass
                    listed = [str(call.args[0]) for call in scandir.call_args_list]
                    self.assertEqual([path for path in listed if "/data" in path], [f"{self.repo}/data"] * 2)

    def test_what_is_no_change(self):
        changes = self.changes(
            "echo one > a.txt; touch -t 200001010000 data/b.txt; mkdir -p empty/too .git; touch .git/index"
        )
        self.assertEqual((changes.created, changes.modified, changes.deleted), ([], [], []))

    def test_sees_an_edit_that_keeps_the_size_and_the_time(self):
        for size in (3, 3 << 20):
            path = self.sandbox.write("file", b"x" * size)
            before = path.stat()
            with self.subTest(size=size), self.assertChanges(modified=["file"]):
                path.write_bytes(b"x" * (size - 1) + b"y")
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def test_a_link_to_a_folder_is_not_followed(self):
        self.assertEqual(self.changes("ln -s . loop", created=["**"]).created, [self.repo / "loop"])

    def test_every_pattern_must_match_a_change(self):
        message = self.failure(self.changes, "touch new", created=["new", "*.log"])
        self.assertIn("Expected, but didn't happen:\n  created *.log", message)

    def test_a_change_must_match_a_pattern_of_its_own_kind(self):
        self.assertIn("deleted a.txt", self.unexpected("rm a.txt", modified=["a.txt"]))

    def test_a_star_does_not_excuse_a_file_in_a_subfolder(self):
        self.assertIn("created data/new", self.unexpected("touch new data/new", created=["*"]))

    def test_ignored_changes_are_left_out_and_need_not_happen(self):
        changes = self.changes(
            "touch new x.log; rm data/b.txt", created=["*"], ignore=["*.log", "data/**", "no"]
        )
        self.assertEqual((changes.created, changes.deleted), ([self.repo / "new"], []))

    def test_the_home_is_watched_only_on_request(self):
        self.changes("touch ~/first")
        self.assertIn("created ~/second", self.unexpected("touch ~/second", home=True))
        self.assertIn("created ~/third", self.unexpected("touch ~/third; rm ~/first", deleted=["~/first"]))
        changes = self.changes("echo x > ~/.config/app", modified=["~/.config/*"])
        self.assertEqual(changes.modified, [self.sandbox.home / ".config/app"])

    def test_a_repo_pattern_does_not_reach_into_the_home(self):
        self.assertIn("created ~/new", self.unexpected("touch new ~/new", created=["**"], home=True))

    def test_a_folder_named_tilde_is_not_the_home(self):
        self.assertIn("created ./~/new", self.unexpected("mkdir ./~; touch ./~/new", created=["~/new"]))
        self.assertEqual(self.changes("rm ./~/new", deleted=["./~/new"]).deleted, [self.repo / "~/new"])

    def test_patterns_may_be_paths_in_the_sandbox(self):
        paths = [self.repo / "new", self.sandbox.home / "new"]
        changes = self.changes("touch new ~/new; rm a.txt", created=paths, deleted=["./a.txt"])
        self.assertEqual(changes.created, sorted(paths))

    def test_misuse_is_refused(self):
        with self.assertRaisesRegex(TypeError, "created must be a list"):
            self.assertChanges(created="a.txt")
        for pattern in ("../other", self.scratch.project / "a.txt"):
            with self.assertRaisesRegex(ValueError, "outside the sandbox"):
                self.assertChanges(modified=[pattern])

    def test_an_error_in_the_block_is_not_masked(self):
        with self.assertWarns(SandboxWarning), self.scratch.new_sandbox() as sandbox:  # noqa: SIM117
            with self.assertRaises(KeyError), sandbox.assert_changes(created=["never"]):
                raise KeyError

    def test_the_message_is_bounded(self):
        message = self.unexpected("seq 5000 > big; for n in $(seq 100); do echo x > file$n; done")
        self.assertIn("... and 81 more", message)
        self.assertLess(len(message), 2000)

    def test_a_closed_file_or_folder_is_a_change_and_not_an_error(self):
        closed = [self.repo / "a.txt", self.repo / "data"]
        self.addCleanup(closed[1].chmod, 0o755)
        watch = self.assertChanges(created=["data/"], modified=["a.txt"], deleted=["data/b.txt"])
        with self.scratch.as_ordinary_user(), watch as changes:
            for path in closed:
                path.chmod(0)
        self.assertEqual(changes.modified + changes.created, closed)

    def test_a_test_that_does_not_use_it_scans_nothing(self):
        with mock.patch("skyreach_testkit.files.scan._examine", side_effect=KeyError) as examine:
            failure = self.scratch.attempt(
                lambda test: test.run_command(["touch", "new"]), layout=self.layout
            )
        self.assertEqual((failure, examine.call_count), ("", 0))


class WithGit(LiveCase):
    def test_a_wide_glob_does_not_reach_into_git(self):
        with self.assertChanges(created=["**"]) as changes:
            for name in (".git/hooks/one", "two"):
                self.sandbox.write(name, "")
        self.assertEqual(changes.created, [self.repo / "two"])

    @needs_program("git")
    def test_the_kits_own_setup_and_a_commit_change_nothing(self):
        def body(test):
            with test.assertChanges(home=True):
                test.set_clock("2026-07-11T00:00:00Z")
                test.stub("editor")
                test.sandbox.commit()

        self.assertEqual(self.scratch.attempt(body, init_git=True, layout=AssertChanges.layout), "")


class Globs(ScratchCase):
    def matching(self, glob, names):
        sandbox = self.sandbox()
        with contextlib.suppress(AssertionError), sandbox.assert_changes(ignore=[glob]) as changes:
            for name in names:
                sandbox.write(name, "")
        return names - {str(path.relative_to(sandbox.path)) for path in changes.created}

    def test_what_each_glob_matches(self):
        names = {"a.py", ".b.py", "axpy", "d/a.py", "d/e/a.py", "[id].ts", "[my-app]", "new\nline"}
        for glob, wanted in {
            "*.py": {"a.py", ".b.py"},
            "d/*": {"d/a.py"},
            "d/**": {"d/a.py", "d/e/a.py"},
            "**/a.py": {"a.py", "d/a.py", "d/e/a.py"},
            "d/**/a.py": {"d/a.py", "d/e/a.py"},
            "**": names,
            "a?py": {"a.py", "axpy"},
            "d?a.py": set(),
            "[a-c].py": {"a.py"},
            "a[!.]py": {"axpy"},
            "d[!x]a.py": set(),
            "[id].ts": {"[id].ts"},
            "[my-app]": {"[my-app]"},
            "A.PY": set(),
            "d": {"d/a.py", "d/e/a.py"},
            "d/": {"d/a.py", "d/e/a.py"},
            "**/e": {"d/e/a.py"},
            "d/*/": {"d/e/a.py"},
            "*": names - {"d/a.py", "d/e/a.py"},
            ".": names,
            "": set(),
            "a": set(),
        }.items():
            with self.subTest(glob):
                self.assertEqual(self.matching(glob, names), wanted)


@needs_program("git")
class InsideGit(LiveCase):
    init_git = True

    def test_what_a_glob_names_there_is_watched_and_the_rest_is_not(self):
        hook = "touch .git/hooks/pre-commit; git commit -q --allow-empty -m x"
        changes = self.changes(hook, created=[".git/hooks/pre-commit"])
        self.assertEqual(changes.created, [self.repo / ".git/hooks/pre-commit"])
        self.changes(
            "git config a.b c; git init -q ~/r", modified=[".git/config"], created=["~/**/.git/HEAD"]
        )
        script = "rm .git/hooks/pre-commit; touch .git/hooks/other"
        self.assertIn(
            "deleted .git/hooks/pre-commit", self.failure(self.changes, script, created=[".git/hooks/*"])
        )
