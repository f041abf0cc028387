"""A tool that searches upwards from an empty sandbox stops at the suite folder. Every tool here is real."""

import os
import sys

from skyreach_testkit import Contains, Isolation
from tests.support import ScratchCase, needs_landlock, needs_program, sh

SENTINEL = ".skyreach-test-root"
MANIFESTS = {
    "package.json": '{"name": "app", "version": "1.0.0", "type": "module"}',
    "pyproject.toml": '[project]\nname = "app"\nversion = "1.0"\n[tool.uv.workspace]\nmembers = []',
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n[workspace]',
    "src/main.rs": "fn main() {}",
    "go.mod": "module app\n\ngo 1.21\n",
}
OFFLINE = {
    "npm_config_offline": "true",
    "UV_OFFLINE": "1",
    "CARGO_NET_OFFLINE": "true",
    "GOTOOLCHAIN": "local",
}


def contents(folder):
    """All that is in a project or a suite folder, apart from the sandboxes."""
    return {
        path.name: path.is_file() and path.read_bytes()
        for path in folder.iterdir()
        if path.name != ".test-repos" and not path.name.removesuffix(".kit")[-13:].isdigit()
    }


class Tools:
    """Whatever a test does, the project stays as it was, and the next test meets what the first one did."""

    def setUp(self):
        super().setUp()
        for name, text in MANIFESTS.items():
            self.write(name, text)
        self.suite = self.box().path.parent
        self.at_first = contents(self.project), contents(self.suite)

    def box(self):
        return self.sandbox(isolation=self.isolation, env={**OFFLINE, "UV_PYTHON": sys.executable})

    def make_workspace(self, name, text):
        self.write(name, text)
        self.box()
        self.at_first = contents(self.project), contents(self.suite)

    def attempt(self, script):
        result = sh(self.box(), script)
        self.assertEqual(contents(self.project), self.at_first[0], result)
        self.box()
        self.assertEqual(contents(self.suite), self.at_first[1], result)
        return result.exit_code, result.stdout, result.stderr

    def assertWorks(self, script, printed=""):
        exit_code, stdout, stderr = self.attempt(script)
        self.assertEqual((exit_code, printed in stdout), (0, True), stdout + stderr)

    @needs_program("npm")
    def test_npm(self):
        self.attempt("npm pkg set type=commonjs; mkdir a; echo {} > a/package.json; npm install ./a")
        self.attempt("npm config set fund=false --location=project")
        self.assertWorks("npm init -y && npm pkg set private=yes && cat package.json", '"private": "yes"')

    @needs_program("pnpm")
    def test_pnpm_in_a_workspace(self):
        self.make_workspace("pnpm-workspace.yaml", "packages: [src]")
        self.attempt("echo {} > package.json; pnpm install")
        self.assertWorks("echo {} > package.json; pnpm install --ignore-workspace && ls", "pnpm-lock.yaml")

    @needs_program("node")
    def test_node_does_not_inherit_the_projects_type(self):
        self.assertWorks("echo 'console.log(typeof require)' > a.js; node a.js", "function")

    @needs_program("tsx")
    def test_tsx_still_finds_the_projects_tsconfig(self):
        self.write("tsconfig.json", '{"compilerOptions": {"baseUrl": ".", "paths": {"@/*": ["src/*"]}}}')
        self.write("src/word.ts", "export const word = 'found';")
        main = self.write("src/main.ts", "import { word } from '@/word'; console.log(word);")
        box = self.box()
        box.assert_exit(box.run(["tsx", main]), stdout="found\n")

    @needs_program("cargo")
    def test_cargo(self):
        self.assertWorks("cargo new --vcs none new && cat new/Cargo.toml", 'name = "new"')
        self.assertEqual(self.attempt("cargo generate-lockfile")[0], 101)
        self.assertWorks("cargo init --name a --vcs none && echo [workspace] >> Cargo.toml && cargo check")

    @needs_program("cargo")
    def test_cargo_new_leaves_the_barrier_alone_and_its_package_has_its_own_lock_file(self):
        self.write("Cargo.toml", MANIFESTS["Cargo.toml"] + '\nexclude = [".test-repos"]')
        box = self.box()
        box.assert_exit(sh(box, "cargo new --vcs none new && cd new && cargo generate-lockfile"))
        self.assertTrue((box.path / "new/Cargo.lock").exists())
        box.assert_exit(
            sh(box, "cargo generate-lockfile"), 101, stderr=Contains("this-sandbox-has-no-package")
        )
        self.assertEqual(contents(self.suite), self.at_first[1])

    @needs_program("uv")
    def test_uv(self):
        self.attempt("uv version --bump major; uv add --dev --frozen nothing")
        self.assertWorks("uv run python -c 'print(6 * 7)'", "42")
        self.assertWorks("uv init --bare --name a && uv version --bump major && ls", "uv.lock")

    @needs_program("go")
    def test_go(self):
        self.attempt("go mod edit -module renamed")
        self.assertWorks("go mod init own && go mod edit -module renamed && cat go.mod", "module renamed")

    @needs_program("go")
    def test_go_in_a_workspace(self):
        self.make_workspace("go.work", "go 1.21\nuse .\n")
        self.attempt("go mod init own && go work use .")
        self.assertWorks("go mod init own && echo package p > p.go && GOWORK=off go list .", "own")


class Free(Tools, ScratchCase):
    isolation = None


@needs_landlock
class Isolated(Tools, ScratchCase):
    isolation = Isolation(required=True)


class Files(ScratchCase):
    def suite(self):
        with self.new_sandbox() as box:
            return box.path.parent

    def test_each_stands_only_below_its_kind_of_manifest(self):
        (self.project / "pyproject.toml").unlink()
        for name, expected in {
            "package.json": [".git", "package.json"],
            "pyproject.toml": [".git", "pyproject.toml"],
            "Cargo.toml": ["Cargo.toml"],
            "go.mod": ["go.mod"],
        }.items():
            manifest = self.write(self.scratch / name, "")
            self.assertCountEqual(os.listdir(self.suite()), [SENTINEL, *expected])
            manifest.unlink()
        self.assertEqual(os.listdir(self.suite()), [SENTINEL])

    def test_what_is_not_a_barrier_stays_and_no_link_is_followed(self):
        suite = self.suite()
        own = [
            self.write(suite / name, "mine") for name in ("go.mod", "node_modules/a", self.home / "venv/a")
        ]
        (suite / ".venv").symlink_to(self.home / "venv")
        (suite / "pyproject.toml").unlink()
        (suite / "pyproject.toml").symlink_to(own[2])
        self.suite()
        self.run_kit("clean")
        self.assertEqual([path.read_text() for path in own], ["mine"] * 3)

    def test_a_users_manifest_and_packages_outlast_tests_and_clean(self):
        suite = self.suite()
        names = ("package.json", "node_modules/a", "vendor/a")
        own = [self.write(suite / name, "mine") for name in names]
        for manifest in ("notes.txt", "package.json", "go.mod"):
            self.write(manifest, "")
            self.suite()
            self.suite()
            self.run_kit("clean")
            self.assertEqual([path.read_text() for path in own], ["mine"] * 3, manifest)
        self.assertEqual((suite / "go.mod").read_text(), "module sandbox\n")

    def test_clean_leaves_a_suite_folder_that_has_only_a_users_manifest(self):
        own = self.write(self.suite() / "go.mod", "mine")
        self.run_kit("clean")
        self.assertEqual(own.read_text(), "mine")

    def test_clean_removes_a_suite_folder_with_changed_barriers_and_their_litter(self):
        for name, text in MANIFESTS.items():
            self.write(name, text)
        suite = self.suite()
        (suite / "package.json").unlink()
        for name in ("package.json", "package-lock.json", "node_modules/a/index.js"):
            self.write(suite / name, "changed")
        self.run_kit("clean")
        self.assertCountEqual(os.listdir(self.base), [SENTINEL, ".gitignore"])

    def test_the_command_line_does_not_take_one_for_the_project(self):
        self.write("package.json", "{}")
        box = self.sandbox()
        (box.path.parent / ".git").unlink()  # An archive may drop hidden files.
        listed = self.run_kit("list", cwd=box.path)
        self.assertIn(box.path.name, listed.stdout)
