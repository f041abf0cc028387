"""Real tools meet an ordinary folder and environment, whatever the developer's own is like."""

import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

from skyreach_testkit import Layout
from tests.environment.test_environment import EnvironmentCase
from tests.process.running import ProcessCase
from tests.snapshots.cases import SnapshotCase, snap
from tests.support import PRIVATE, PYTHON, ScratchCase, can_mount, needs_program, program, sh

LONG_TITLE = "a long name for a test " * 5


class TheKitsOwnFiles(ProcessCase):
    def listed(self):
        box = self.sandbox(layout=Layout({"a.txt": "", "sub/b.txt": ""}))
        commands = (["rg", "--files"], ["fd", "--type=f", "--strip-cwd-prefix"])
        return [sorted(box.run([*words, "--no-require-git"]).stdout.split()) for words in commands]

    @needs_program("rg", "fd")
    def test_ripgrep_and_fd_see_the_layout_in_a_new_base_and_an_old_one(self):
        self.assertEqual(self.listed(), [["a.txt", "sub/b.txt"]] * 2)
        for old in ("*\n", ""):
            (self.base / ".gitignore").write_text(old)
            self.assertEqual(self.listed(), [["a.txt", "sub/b.txt"]] * 2)
            self.assertEqual((self.base / ".gitignore").read_text(), "/*\n")

    def test_an_ignore_file_among_the_users_files_is_left_alone(self):
        ignore = self.write(self.base / ".gitignore", "*\n")
        self.write(self.base / "notes.txt", "mine")
        self.sandbox()
        self.assertEqual(ignore.read_text(), "*\n")

    @needs_program("git")
    def test_the_barrier_stands_only_below_something_to_protect(self):
        def repositories_above():
            box = self.sandbox(base=self.scratch / "far/base")
            return [folder for folder in box.path.parents if (folder / ".git").exists()]

        self.assertEqual(repositories_above(), [])
        marker = self.write(self.scratch / "far/package.json", "{}")
        self.assertEqual(repositories_above(), [self.scratch / "far/base/suite"])
        marker.unlink()
        self.assertEqual(repositories_above(), [])
        subprocess.run(["git", "init", "-q", "--bare", self.scratch / "far"], check=True)
        self.assertEqual(repositories_above(), [self.scratch / "far/base/suite"])

    def test_find_enters_tmpdir_which_holds_nothing_of_the_kits(self):
        box = self.sandbox(base="with:colon")
        box.stub("tool")
        found = sh(box, 'touch "$TMPDIR/a.tmp"; find "$TMPDIR" -mindepth 1').stdout
        self.assertRegex(found, r"\A/.*/tmp/a.tmp\n\Z")

    @needs_program("gpg")
    def test_gpg_makes_a_key_in_the_home_whatever_the_tests_name(self):
        for title in ("t", LONG_TITLE):
            box = self.sandbox(title)
            words = ["--passphrase", "", "--quick-gen-key", "a@example.invalid", "ed25519"]
            box.assert_exit(box.run(["gpg", "--batch", *words]))
            self.assertTrue((box.home / ".gnupg/pubring.kbx").exists())

    @needs_program("tmux")
    def test_tmux_starts_and_leaves_nothing(self):
        with self.new_sandbox(LONG_TITLE) as box:
            # tmux gives a command of one word to the account's shell, which may be nologin.
            box.assert_exit(box.run(["tmux", "-f", "/dev/null", "new", "-d", "-s", "mine", "sleep", "100"]))
            box.assert_exit(box.run(["tmux", "ls", "-F", "#S"]), stdout="mine\n")
            socket, pid = box.run(["tmux", "display", "-p", "#{socket_path} #{pid}"]).stdout.split()
        self.assertEnded({"server": int(pid)})
        self.assertFalse(Path(socket).parents[1].exists())

    def test_children_and_shell_find_what_the_kit_finds_and_path_keeps_its_meaning(self):
        for name in ("own-tool", "seq"):
            self.write(f"node_modules/.bin/{name}", "#!/bin/sh\necho local")
        self.report_of_failure(lambda box: box.assert_exit(sh(box, "own-tool; seq 1"), stdout="local\n1\n"))
        done = self.run_kit("shell", "--", "sh", "-c", "own-tool; seq 1")
        self.assertEqual(done.stdout, "local\n1\n")


class SnapshotsOfTheHome(SnapshotCase):
    def home_after(self, script):
        return lambda test: (test.run_command(["sh", "-c", script]), test.assertSnapshot(test.sandbox.home))

    def test_those_of_earlier_versions_still_match(self):
        adds = "mkdir -p ~/.cache; : >~/.cache/x"
        for script, stored in (
            ("echo a > ~/rc", "rc\n  a"),
            ("mkdir -p ~/.local/share/app", ".local/\n.local/share/\n.local/share/app/"),
            ("mkdir -p ~/.config ~/.local/state", ".config/\n.local/\n.local/state/"),
            ("mkdir -p ~/.config ~/.local/state; echo a > ~/rc", "rc\n  a"),  # 0.4 left out those it made.
        ):
            with self.subTest(script):
                self.write(self.file, snap(stored).replace("kind: text", "kind: folder"))
                self.assertEqual(self.attempt(self.home_after(script), "no"), "")
                self.assertIn("+.cache/x", self.attempt(self.home_after(f"{script}; {adds}"), "no"))

    def test_a_new_one_has_the_empty_folders_that_the_program_made(self):
        self.assertEqual(self.attempt(self.home_after("mkdir ~/.config"), "always"), "")
        self.assertIn("-.config/", self.attempt(self.home_after("true"), "no"))


class TheDevelopersState(EnvironmentCase):
    @needs_program("npm")
    def test_npm_test_leaks_neither_the_real_npmrc_nor_its_values(self):
        npmrc = self.write(self.home / ".npmrc", "init-license=PERSONAL\nupdate-notifier=false\n")
        self.write("package.json", '{"scripts": {"test": "env"}}')
        code = program("environment/under_npm.py")
        self.assertScriptPasses(code, "npm", "test", "--silent", "--")
        self.assertNotIn("CHANGED", npmrc.read_text())

    def test_variables_that_lead_to_personal_configuration_go_and_others_stay(self):
        gone = dict.fromkeys(
            ("NOTES_CONFIG", "STARSHIP_CONFIG_FILE", "WGETRC", "ENV", "NODE_REPL_HISTORY", "GOCACHE"),
            f"{self.home}/.config/x",
        )
        gone.update(KUBECONFIG=f"/mnt/a:{self.home}/b", NPM_CONFIG_USERCONFIG="/mnt/npmrc", INPUTRC="~/.x")
        kept = dict.fromkeys(
            ("PKG_CONFIG_PATH", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "JAVA_HOME", "GOPATH", "MY_SRC"),
            f"{self.home}/opt/x",
        )
        kept.update(APP_CONFIG=f"{self.project}/a.toml", PSQLRC=f"{self.project}/rc", BUILD_CONFIG="release")
        kept.update(PIP_CONFIG_FILE="/dev/null", PG_CONFIG=str(self.write(self.home / "pg", "#!/bin/sh")))
        self.machine_has({**gone, **kept})
        self.assertEqual({k: v for k, v in self.seen().items() if k in gone or k in kept}, kept)
        self.machine_has(ENV="production")
        self.assertEqual(self.seen()["ENV"], "production")

    @needs_program("bash")
    def test_exported_functions_and_options_of_a_shell_stay_behind(self):
        code = program("environment/under_bash.py")
        start = 'tool() { echo function; }; export -f tool; set -euC; export SHELLOPTS; exec "$@"'
        self.assertScriptPasses(code, "bash", "-c", start, "bash")

    def test_ignored_and_blocked_signals_are_not_handed_down(self):
        code = program("environment/ignored_signals.py")
        self.assertScriptPasses(code, "sh", "-c", '"$@" & wait $!', "sh")

    @needs_program("git")
    def test_modes_are_the_same_under_any_umask_unless_the_test_sets_one(self):
        code = program("environment/umask.py")
        for umask in (0o077, 0o002):
            with self.subTest(umask):
                self.assertScriptPasses(code, umask=umask)


@needs_program("git")
class Git(ScratchCase):
    def test_a_repo_that_the_program_makes_has_the_seeds_formats(self):
        self.machine_has(GIT_DEFAULT_HASH="sha256", GIT_DEFAULT_REF_FORMAT="reftable")
        box = self.sandbox(init_git=True)
        script = "git init -q --bare ~/r; git push -q ~/r main; cd ~/r; ls refs/heads"
        script += "; git config init.defaultObjectFormat; git config init.defaultRefFormat"
        box.assert_exit(sh(box, script), stdout="main\nsha1\nfiles\n", stderr="")

    def test_safe_directory_is_kept_and_nothing_else(self):
        self.write(self.home / ".gitconfig", "[include]\npath = more\n[alias]\nst = status\n")
        self.write(self.home / "more", '[safe]\ndirectory = ~/work\ndirectory = "/a \\"b\\" #c"\n')
        self.machine_has(GIT_CONFIG_SYSTEM=os.devnull)
        result = sh(self.sandbox(), "git config --get-all safe.directory; git config alias.st")
        self.assertEqual((result.exit_code, result.stdout), (1, f'{self.home}/work\n/a "b" #c\n'))


class OtherSystems(ScratchCase):
    @needs_program("git")
    def test_what_is_known_of_macos(self):
        site = self.home / "Library/Python/{}.{}/lib/python/site-packages".format(*sys.version_info)
        site.mkdir(parents=True)
        os.environ.pop("PYTHONUSERBASE", None)
        for is_new in (False, True):
            code = program("environment/as_on_macos.py", USER_BASE=str(site.parents[2]), IS_NEW=is_new)
            done = self.python("-c", code)
            self.assertEqual(done.stdout, "done\n", done.stderr)

    @can_mount
    @needs_program("tmux")
    def test_tmux_starts_without_shared_memory(self):
        self.assertScriptPasses(program("environment/without_shared_memory.py"), *PRIVATE)

    def test_a_stub_works_where_the_interpreters_path_has_a_hash_sign(self):
        (link := self.scratch / "c#").symlink_to(os.path.realpath(PYTHON))
        box = self.sandbox()
        with mock.patch.object(sys, "executable", str(link)):
            stub = box.stub("tool").on(stdout="ran")
        self.assertEqual(stub.path.read_text().partition("\n")[0], "#!/bin/sh")
        box.assert_exit(box.run(["tool"]), stdout="ran")
