import contextlib
import io
import os
import shutil
import signal
from pathlib import Path
from unittest import mock

from skyreach_testkit.cli import main
from tests.cli.harness import SENTINEL, CommandCase, companion, kit_without
from tests.support import CHECKOUT, PYTHON, is_running, needs_program, skip_unless

SCRIPT = (PYTHON, CHECKOUT / "scripts/clean_test_repos.py")
NO_LOCKS = kit_without("fcntl")


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def clean_in_this_process(base, *args):
    """Return the exit status and all that it printed."""
    said = io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        try:
            status = main(["clean", "--base", str(base), *args])
        except SystemExit as ending:
            status = ending.code
    return status, said.getvalue()


class Removing(CommandCase):
    def test_it_says_the_base_what_it_removed_and_the_space_freed(self):
        first, second = self.keep("first", "true"), self.keep("second", suite="other")
        (first / "big").write_bytes(bytes(2_000_000))
        lines = self.kit("clean").stdout.splitlines()
        self.assertEqual(lines[0], f"Base: {self.base}")
        self.assertRegex(lines[1], rf"^removed other/{second.name} \(\d.* k?B\)$")
        self.assertEqual(
            lines[2:], [f"removed suite/{first.name} (2.0 MB)", "Removed 2 sandboxes, freed 2.0 MB."]
        )
        self.assertEqual(sorted(os.listdir(self.base)), [".gitignore", SENTINEL])

    def test_the_script_runs_with_nothing_installed_and_cleans_the_project_it_is_run_in(self):
        self.keep()
        (self.project / "src").mkdir()
        bare = (PYTHON, "-I", "-S", SCRIPT[1])
        self.assertIn("Would remove 1", self.kit("--dry-run", program=bare, at=self.project / "src").stdout)
        self.kit(program=SCRIPT, at=self.project / "src")
        self.assertEqual(self.kept(), [])

    def test_a_dry_run_changes_nothing(self):
        repo = self.keep()
        with self.new_sandbox(suite="emptied"):
            pass
        before = contents(self.base)
        said = self.kit("clean", "--dry-run").stdout
        self.assertIn(f"would remove suite/{repo.name}", said)
        self.assertIn("Would remove 1 sandbox, freeing", said)
        self.assertEqual(contents(self.base), before)

    def test_older_than_spares_the_younger(self):
        left = [self.keep()]
        ages = {"1w": 8 * 86400, "2d": 3 * 86400, "1.5H": 7200, "30m": 2000, "900s": 1000}
        planted = {limit: self.plant("old", age) for limit, age in ages.items()}
        for limit in ages:
            status, said = clean_in_this_process(self.base, "--older-than", limit)
            self.assertEqual(status, 0, said)
            del planted[limit]
            self.assertCountEqual(self.kept(), [*left, *planted.values()], limit)

    def test_the_option_beats_the_variable_which_beats_the_default(self):
        default = self.keep()
        for name in ("variable", "option"):
            os.environ["TEST_REPO_BASE"] = name
            self.keep()
        env = {"TEST_REPO_BASE": "variable"}
        self.kit("clean", "--base", "option", env=env)
        self.assertEqual([len(self.kept(self.project / name)) for name in ("option", "variable")], [0, 1])
        self.assertIn(f"Base: {self.project}/variable\n", self.kit("clean", env=env).stdout)
        self.assertEqual((self.kept(self.project / "variable"), self.kept()), ([], [default]))

    def test_no_base_is_a_success_and_none_is_made(self):
        self.assertIn(f"Base: {self.base}\nIt doesn't exist", self.kit("clean").stdout)
        self.assertFalse(self.base.exists())

    def test_half_made_and_half_removed_things_go(self):
        shutil.rmtree(self.keep("no-repo"))
        shutil.rmtree(companion(self.keep("no-companion")))
        self.write(self.base / ".skyreach-staging-0a0b0c" / SENTINEL, "")
        self.assertIn("Removed 2 sandboxes", self.kit("clean").stdout)
        self.assertEqual(sorted(os.listdir(self.base)), [".gitignore", SENTINEL])

    def test_progress_is_shown_only_on_a_terminal(self):
        for tty in (True, False):
            self.keep()
            for number in range(59):
                self.plant(f"many{number}")
            result = self.spawn("clean", tty=tty).wait()
            self.assertIn("Removed 60 sandboxes", result.stdout)
            self.assertEqual("Cleaning: 30 of 60" in result.stdout + result.stderr, tty)
            self.assertEqual(result.stdout.count("removed suite/"), 0 if tty else 60)


class Refusing(CommandCase):
    def test_a_base_without_the_sentinel_is_refused_even_with_force(self):
        self.keep()
        (self.base / SENTINEL).unlink()
        before = contents(self.base)
        result = self.kit("--force", program=SCRIPT, status=1)
        self.assertEqual(result.stdout, f"Base: {self.base}\n")
        self.assertIn(f"has no sentinel file {SENTINEL}", result.stderr)
        (self.base / SENTINEL).symlink_to(self.project / "pyproject.toml")
        self.kit("clean", status=1)
        (self.base / SENTINEL).unlink()
        self.assertEqual(contents(self.base), before)

    def test_only_sandboxes_in_the_kits_own_suite_folders_go(self):
        repo, name = self.keep(), "lookalike-1700000000000"
        outside = self.scratch / "outside"
        spared = [
            self.write(path, "mine")
            for path in (
                *(self.base / "notes.txt", self.base / name / "file", self.base / "theirs" / name / "file"),
                *(self.base / "theirs" / f"{name}.kit/record.json", self.base / ".skyreach-staging-1/file"),
                *(repo.parent / "notes/file", repo.parent / "file-1700000000000"),
                *(outside / SENTINEL, outside / name / "file"),
            )
        ]
        for link in (self.base / "linked", repo.parent / name, repo / "way-out"):
            link.symlink_to(outside)
        self.assertIn("Removed 1 sandbox,", self.kit("clean", "--force").stdout)
        self.assertFalse(repo.exists())
        self.assertEqual([path for path in spared if not path.exists()], [])

    def test_no_path_in_a_record_is_ever_deleted(self):
        repo, precious = self.keep("edited", "true"), self.write("precious/file", "mine")
        record = companion(repo) / "record.json"
        record.write_text(record.read_text().replace(str(repo), str(precious.parent)))
        (companion(self.keep("damaged", "true")) / "record.json").write_text("{")
        self.kit("clean")
        self.assertEqual((self.kept(), precious.exists()), ([], True))

    def test_bad_usage_removes_nothing(self):
        repo = self.keep()
        self.assertIn("usage:", self.kit("clean", "--base", "", status=2).stderr)
        for args in (["--older-than", "2"], ["--older-than=-1d"], ["--dry"], [repo.name]):
            with self.subTest(args):
                status, said = clean_in_this_process(self.base, *args)
                self.assertEqual((status, "usage:" in said), (2, True), said)
        self.assertEqual(self.kept(), [repo])

    def test_what_cannot_be_removed_is_reported_and_the_rest_goes(self):
        # A first run loads the commands, which the other user may be unable to read.
        self.assertEqual(clean_in_this_process(self.base)[0], 0)
        stuck, other = self.keep(suite="a"), self.keep(suite="b")
        (other / "closed/inner").mkdir(parents=True)
        (other / "closed").chmod(0)
        self.addCleanup(stuck.parent.chmod, 0o755)
        stuck.parent.chmod(0o555)
        with self.as_ordinary_user():
            status, said = clean_in_this_process(self.base)
        self.assertEqual((status, self.kept()), (1, [stuck]))
        self.assertIn(f"could not remove all of a/{stuck.name}:\n  {stuck}: Permission denied", said)


class InUse(CommandCase):
    def test_a_running_test_keeps_its_sandbox_and_processes_even_with_force(self):
        live = self.sandbox("live")
        with live.spawn(["cat"]) as program:
            self.keep()
            self.assertIn(f"skipped suite/{live.path.name}: in use", self.kit("clean", "--force").stdout)
            self.assertEqual(self.kept(), [live.path])
            program.send_line("still here")
            program.expect("still here")

    def test_without_file_locks_it_needs_force(self):
        repo = self.keep()
        with self.new_sandbox(suite="about-to-be-used"):
            pass
        before = contents(self.base)
        result = self.kit("clean", program=NO_LOCKS, status=1)
        self.assertIn(f"skipped suite/{repo.name}: can't tell whether it is in use", result.stdout)
        self.assertIn("--force", result.stderr)
        self.assertEqual(contents(self.base), before)
        self.kit("clean", "--force", program=NO_LOCKS)
        self.assertEqual(sorted(os.listdir(self.base)), [".gitignore", SENTINEL])

    def test_the_sandbox_of_a_test_that_could_not_lock_it_needs_force(self):
        with mock.patch("skyreach_testkit.system.posix.files.take_lock", return_value=None):
            live = self.sandbox("unlocked")
        self.assertIn("can't tell", self.kit("clean", status=1).stdout)
        self.assertEqual(self.kit("list", "--json").json()[0]["outcome"], "unfinished")
        self.kit("clean", "--force")
        self.assertFalse(live.path.exists())


@skip_unless(os.path.exists("/proc/self/environ"), "/proc")
class KilledRun(CommandCase):
    HANG = "echo $$ > pid.new; mv pid.new pid; exec sleep 100"

    def kill_during(self, call):
        """Return the repo, and the id of the command that outlives the run."""
        source = f"""
            import sys
            sys.executable = ""  # So that there is no watcher, as if that had been killed too.
            from skyreach_testkit import *
            with Sandbox("doomed", isolation=None) as box: box.{call}
        """
        run = self.spawn(self.write("run.py", source), program=[PYTHON])
        self.paste("until [ -e .test-repos/run/*[0-9]/pid ]; do sleep 0.01; done")
        run.send_signal(signal.SIGKILL)
        run.wait()
        [repo] = self.kept()
        return repo, int(Path(repo, "pid").read_text())

    def test_it_shows_the_running_command_and_clean_takes_all_that_it_left(self):
        repo, orphan = self.kill_during(f"run(['true']); box.run(['sh', '-c', {self.HANG!r}])")
        self.assertTrue((companion(repo) / "commands.log").read_text().endswith(f"$ sh -c '{self.HANG}'\n"))
        shown = self.kit("show").stdout
        self.assertIn("Outcome: killed", shown)
        self.assertRegex(shown, r"Running when the record ends:\n  \S*sh -c 'echo.*\n\n")
        self.kit("clean", "--dry-run")
        self.assertTrue(is_running(orphan) and self.left_in_tmp())
        self.assertIn(f"[ended process {orphan}: ", self.kit("clean").stdout)
        self.assertEqual((is_running(orphan), self.kept(), self.left_in_tmp()), (False, [], set()))

    @needs_program("git")
    def test_a_process_that_the_record_leaves_out_is_ended_too(self):
        _, orphan = self.kill_during(f"git('init'); box.git('-c', {'alias.hang=!' + self.HANG!r}, 'hang')")
        self.kit("clean")
        self.assertFalse(is_running(orphan))
