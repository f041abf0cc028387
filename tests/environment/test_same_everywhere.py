"""A command meets the same world on a developer's laptop, under a coding agent and in CI."""

import json
import os

from skyreach_testkit import Layout
from tests.environment.test_environment import EnvironmentCase
from tests.support import needs_npm_package, needs_program, node_modules, program, sh

INK_APP = program("environment/ink_app.mjs")


class Services(EnvironmentCase):
    @needs_npm_package("ink", "react")
    def test_ink_draws_in_ci(self):
        self.machine_has(CI="true", CONTINUOUS_INTEGRATION="true", CI_JOB_ID="7")
        (self.project / "node_modules").symlink_to(node_modules())
        app = self.write("app.mjs", INK_APP)
        with self.sandbox().spawn(["node", app], tty=True) as process:
            process.expect_screen("Press a key")

    def test_a_jobs_files_stay_unwritten(self):
        summary = self.write(self.scratch / "summary.md", "")
        self.machine_has(GITHUB_STEP_SUMMARY=str(summary))
        for box in (self.sandbox(), self.sandbox(isolation=None)):
            box.assert_exit(sh(box, 'echo done >> "${GITHUB_STEP_SUMMARY:-own.md}"'), stderr="")
        self.assertEqual(summary.read_text(), "")

    def test_markers_and_credentials_go_and_debug_switches_stay(self):
        gone = ["CI", "CI_JOB_ID", "GITHUB_ACTIONS", "GITHUB_OUTPUT", "GITLAB_CI", "TF_BUILD", "JENKINS_URL"]
        gone += ["CLAUDECODE", "CODEX_SANDBOX", "CURSOR_AGENT", "GEMINI_CLI", "GH_EDITOR", "KUBE_EDITOR"]
        gone += ["GITHUB_TOKEN", "AWS_ACCESS_KEY_ID", "GEMINI_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"]
        kept = ["DEBUG", "RUST_LOG", "PYTHONWARNINGS", "LESSON", "CITY", "CREDITOR"]
        self.machine_has(dict.fromkeys([*gone, *kept], "1"))
        self.assertEqual(self.seen().keys() & {*gone, *kept}, set(kept))

    def test_the_recipe_for_inheriting_nothing(self):
        self.machine_has(APP_MODE="1")
        box = self.sandbox(env={"*": None, "PATH": os.defpath})
        box.assert_exit(sh(box, "echo ${APP_MODE-none}; ls -d ~"), stdout=f"none\n{box.home}\n")


class TheDevelopersTools(EnvironmentCase):
    def test_a_profile_goes_unless_the_command_reads_the_configuration_that_has_it(self):
        self.machine_has(DOCKER_CONFIG=None)
        self.machine_has(AWS_PROFILE="work", DOCKER_CONTEXT="work", AWS_CONFIG_FILE=f"{self.home}/aws")

        def profiles(**env):
            return self.seen(env=env).keys() & {"AWS_PROFILE", "DOCKER_CONTEXT"}

        self.assertEqual(profiles(), set())
        self.assertEqual(profiles(HOME=self.home), {"DOCKER_CONTEXT"})
        self.assertEqual(profiles(DOCKER_CONTEXT="own"), {"DOCKER_CONTEXT"})
        self.machine_has(AWS_CONFIG_FILE=f"{self.project}/aws")
        self.assertEqual(profiles(), {"AWS_PROFILE"})
        self.assertEqual(profiles(AWS_CONFIG_FILE="{repo}/aws"), set())

    @needs_program("fzf", "less")
    def test_fzf_and_less_draw_as_they_come(self):
        self.machine_has(FZF_DEFAULT_OPTS="--prompt=personal", LESS="-N", LESSOPEN="|echo personal %s")
        box = self.sandbox(layout=Layout({"list": "one\ntwo\n"}))
        with box.spawn(["sh", "-c", "fzf < list"], tty=True) as process:
            process.expect_screen("2/2")
            self.assertNotIn("personal", process.screen)
        with box.spawn(["less", "list"], tty=True) as process:
            process.expect_screen("END")
            self.assertEqual(process.screen.split()[:2], ["one", "two"])

    @needs_npm_package("corepack")
    def test_pnpm_and_yarn_from_corepack_start_offline(self):
        self.machine_has(COREPACK_HOME=None)
        self.machine_has(COREPACK_ENABLE_NETWORK="0")
        for name, version in (("pnpm", "9.0.0"), ("yarn", "1.22.22")):
            # What Corepack leaves after a download, around a stand-in for the package itself.
            installed = self.home / ".cache/node/corepack/v1" / name / version
            self.write(installed / ".corepack", json.dumps({"bin": {name: "main.js"}, "hash": "sha512.0"}))
            self.write(installed / "main.js", f"console.log('{version}')")
            box = self.sandbox(layout=Layout({"package.json": {"packageManager": f"{name}@{version}"}}))
            result = box.run([node_modules() / f"corepack/dist/{name}.js", "--version"])
            box.assert_exit(result, stdout=f"{version}\n")


class AnEmptyHome(EnvironmentCase):
    @needs_program("git")
    def test_from_the_start_and_after_git_has_run(self):
        for env in ({}, {"XDG_*": None}):
            box = self.sandbox(env=env, init_git=True)
            box.git("status")
            box.assert_exit(sh(box, "ls -A ~; mkdir ~/.config ~/.local"), stdout="", stderr="")
