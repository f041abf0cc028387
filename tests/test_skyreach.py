"""The spec's three functions, its acceptance lines and its checklist."""

import contextlib
import io
import os
import subprocess
from pathlib import Path
from shutil import which
from unittest import mock

from skyreach_testkit import Layout, get_repo_path, run_scribe, run_weave, with_temp_repo
from tests.support import CHECKOUT, PYTHON, ScratchCase, needs_program

SESSION = ["start P13", "day 1511-12-01 winter", "move Q13 normal"]
APP = {"env": {"COVERAGE_*": None, "PYTHONPATH": CHECKOUT}}
SCRIBE = {"entry": (PYTHON, "-m", "tests.example_app", "scribe"), **APP}
WEAVE = {"entry": (PYTHON, "-m", "tests.example_app", "weave"), **APP}


class SpecCase(ScratchCase):
    def temp_repo(self, title=None, **settings):
        return with_temp_repo(title, project_root=self.project, **settings)


class WithTempRepo(SpecCase):
    def test_seeds_exactly_the_specs_files_under_the_base(self):
        with self.temp_repo("Session: happy") as repo:
            self.assertRegex(str(repo), rf"^{self.base}/skyreach/session-happy-\d{{13}}$")
            self.assertTrue((self.base / ".skyreach-test-root").is_file())
            self.assertEqual(
                sorted(str(path.relative_to(repo)) for path in repo.rglob("*")),
                [
                    "data",
                    "data/meta.yaml",
                    "data/session-logs",
                    "data/session-logs/footprints",
                    "data/trails.yaml",
                    "sessions",
                    "sessions/rollovers",
                ],
            )
            self.assertEqual(
                "".join((repo / "data/meta.yaml").read_text().split()),
                '{"appliedSessions":[],"rolledSeasons":[],"havens":[]}',
            )
            self.assertEqual("".join((repo / "data/trails.yaml").read_text().split()), '{"trails":{}}')
        self.assertEqual(self.kept(), [])

    def test_is_named_after_the_calling_function_by_default(self):
        with with_temp_repo(project_root=self.project) as repo:
            self.assertRegex(repo.name, r"^is-named-after-the-calling-function-by-default-\d{13}$")

    def test_sets_repo_root_for_the_block_only(self):
        os.environ["REPO_ROOT"] = "/tmp/foo"
        with self.temp_repo() as repo:
            self.assertEqual(get_repo_path("sessions"), repo / "sessions")
        self.assertEqual(get_repo_path("sessions"), Path("/tmp/foo/sessions"))

    def test_an_exception_keeps_it_and_prints_the_path(self):
        with (
            contextlib.redirect_stderr(io.StringIO()) as printed,
            self.assertRaises(KeyError),
            self.temp_repo() as repo,
        ):
            raise KeyError("oops")
        self.assertEqual(self.kept(), [repo])
        self.assertIn(f"Sandbox preserved at {repo}/\n", printed.getvalue())
        self.assertNotIn("REPO_ROOT", os.environ)

    def test_the_named_variable_keeps_a_passing_sandbox(self):
        os.environ["KEEP_MINE"] = "true"
        with contextlib.redirect_stderr(io.StringIO()), self.temp_repo(keep_on_fail_env="KEEP_MINE") as repo:
            pass
        self.assertEqual(self.kept(), [repo])

    @needs_program("git")
    def test_this_projects_gitignore_covers_the_base(self):
        subprocess.run(["git", "init", "-q", self.project], check=True)
        self.write(".gitignore", (CHECKOUT / ".gitignore").read_text())
        ignored = subprocess.run(["git", "check-ignore", "-q", ".test-repos/x"], cwd=self.project)
        self.assertEqual(ignored.returncode, 0)


class RunScribe(SpecCase):
    def test_adds_finalize_and_exit_only_where_they_are_missing(self):
        cases = [
            ([], {}, "finalize exit"),
            (["a"], {}, "a finalize exit"),
            (["a", "exit"], {}, "a finalize exit"),
            (["a", " exit ", ""], {}, "a finalize exit"),
            (["finalize", "a"], {}, "finalize a exit"),
            (["finalize --force", "exit"], {}, "finalize --force exit"),
            (["note finalize exit"], {}, "note finalize exit finalize exit"),
            (["a"], {"ensure_finalize": False}, "a exit"),
            (["a"], {"ensure_exit": False}, "a finalize"),
        ]
        with self.temp_repo() as repo:
            for commands, options, expected in cases:
                with self.subTest(commands=commands, **options):
                    given = list(commands)
                    result = run_scribe(given, repo=repo, entry=["cat"], **options)
                    self.assertEqual(result.stdout.split(), expected.split())
                    self.assertTrue(result.stdout.endswith("\n"))
                    self.assertEqual(given, commands)

    def test_runs_in_the_repo_on_a_pipe_without_colour(self):
        script = 'pwd; echo "$REPO_ROOT $FORCE_COLOR $MINE"; test -p /dev/stdin && ! test -t 0'
        with self.temp_repo() as repo:
            result = run_scribe([], repo=str(repo), entry=["sh", "-c", script], env={"MINE": "x"})
        self.assertEqual((result.exit_code, result.stdout), (0, f"{repo}\n{repo} 0 x\n"))

    def test_a_bare_string_is_refused(self):
        with self.temp_repo() as repo:
            for run, cure in ((run_scribe, "'start P13'"), (run_weave, "'start', 'P13'")):
                with self.assertRaisesRegex(TypeError, rf"must be a list.*\[{cure}\]"):
                    run("start P13", repo=repo, entry=["cat"])
            with self.assertRaisesRegex(TypeError, "drop input="):
                run_scribe([], repo=repo, entry=["cat"], input="x")

    def test_only_a_live_sandbox_will_do(self):
        with self.temp_repo() as gone:
            pass
        for run in (run_scribe, run_weave):
            for repo in (self.project, gone):
                with self.assertRaisesRegex(ValueError, "not the path of a live sandbox"):
                    run([], repo=repo, entry=["touch", "ran"])
        self.assertFalse((self.project / "ran").exists())

    def test_programs_are_started_by_subprocess_run(self):
        with self.temp_repo() as repo, mock.patch("subprocess.run", wraps=subprocess.run) as run:
            run_scribe(SESSION, repo=repo, **SCRIBE)
            run_scribe(SESSION, repo=repo, prompt="scribe > ", **SCRIBE)
            run_weave(["--help"], repo=repo, **WEAVE)
        self.assertEqual([call.args[0][3] for call in run.call_args_list], ["scribe", "scribe", "weave"])


@needs_program("git")
class Checklist(SpecCase):
    def test_log_plan_and_apply_touch_only_the_sandbox(self):
        os.environ["TEST_REPO_BASE"] = ".test-repos"
        with self.temp_repo(init_git=True) as repo:
            self.assertEqual(subprocess.check_output(["git", "status", "--porcelain"], cwd=repo), b"")
            self.assertNotIn("\x1b", run_scribe(SESSION, repo=repo, check=True, **SCRIBE).stdout)
            [log] = repo.glob("sessions/session_*.jsonl")
            self.assertIn("p13-q13", run_weave(["plan", log, "--no-prompt"], repo=repo, **WEAVE).stdout)
            self.assertEqual(run_weave(["apply", log, "--no-prompt"], repo=repo, **WEAVE).exit_code, 5)
            run_weave(["apply", log, "--no-prompt", "--allow-dirty"], repo=repo, check=True, **WEAVE)
            self.assertIn("p13-q13", (repo / "data/trails.yaml").read_text())
            self.assertIn(log.stem, (repo / "data/meta.yaml").read_text())
            self.assertTrue((repo / f"data/session-logs/footprints/{log.stem}.yaml").is_file())
        self.assertEqual(sorted(os.listdir(self.project)), [".test-repos", "pyproject.toml"])


@needs_program("tsx", "node")
class DefaultEntry(SpecCase):
    def test_finds_tsx_in_node_modules_and_the_script_in_the_project(self):
        self.write(
            "cli/skyreach.ts",
            """
            import { readFileSync, writeFileSync } from "node:fs";
            const [tool, ...args]: string[] = process.argv.slice(2);
            if (tool === "scribe") {
              writeFileSync(`${process.env.REPO_ROOT}/sessions/session_1.jsonl`, readFileSync(0));
            }
            console.log({ tool, count: args.length });
            """,
        )
        (self.project / "node_modules/.bin").mkdir(parents=True)
        (self.project / "node_modules/.bin/tsx").symlink_to(which("tsx"))
        with self.temp_repo(layout=Layout({"sessions/": None})) as repo:
            scribe = run_scribe(["start P13"], repo=repo, check=True)
            self.assertEqual((repo / "sessions/session_1.jsonl").read_text(), "start P13\nfinalize\nexit\n")
            weave = run_weave(["plan", "x"], repo=repo, check=True)
        self.assertEqual(
            scribe.args[:2], [f"{self.project}/node_modules/.bin/tsx", f"{self.project}/cli/skyreach.ts"]
        )
        self.assertEqual(weave.stdout, "{ tool: 'weave', count: 2 }\n")


class Quit(ScratchCase):
    def test_it_is_treated_as_exit(self):
        result = run_scribe(["start P13", "quit"], repo=self.sandbox().path, entry=["cat"])
        self.assertEqual(result.stdout, "start P13\nfinalize\nquit\n")
