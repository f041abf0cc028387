"""Real programs under the default policy."""

import os
import shutil

from tests.process.running import ProcessCase, in_background, needs_proc
from tests.support import CHECKOUT, PYTHON, needs_landlock, needs_program, program, sh

UNMEASURED = {"COVERAGE_*": None}


@needs_landlock
class WorkUnchanged(ProcessCase):
    def setUp(self):
        super().setUp()
        os.environ["SKYREACH_ISOLATION"] = "required"
        # Too long for a socket's path, as the base of a real project often is.
        os.environ["TEST_REPO_BASE"] = str(self.project / ("deep" * 25))
        self.box = self.sandbox(env=UNMEASURED)

    def assertPrints(self, result, stdout):
        self.assertEqual((result.exit_code, result.stdout), (0, stdout), result)

    @needs_program("git")
    def test_git(self):
        script = """set -e
            git init -q one; cd one; mkdir from to; echo text > from/file
            git add .; git commit -qm first; git mv from/file to; git commit -qm second
            git clone -q . "$TMPDIR/two"; git clone -q --no-local . "$HOME/three"
            cat "$TMPDIR/two/to/file" "$HOME/three/to/file"
        """
        result = sh(self.box, script)
        self.assertPrints(result, "text\ntext\n")
        self.assertEqual(result.stderr, "")

    @needs_program("git")
    def test_git_clones_a_repository_from_the_project(self):
        script = 'git init -q; echo text > file; git add .; git commit -qm first; cp -R . "$1"'
        sh(self.sandbox(isolation=None), script, self.project / "fixture", check=True)
        self.assertPrints(
            sh(self.box, 'git clone -q "$1" copy; cat copy/file', self.project / "fixture"), "text\n"
        )

    def test_python_with_multiprocessing(self):
        script = self.write(
            "parallel.py",
            """
            import multiprocessing
            if __name__ == "__main__":
                with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
                    print(list(manager.list(pool.map(abs, [-1, -2]))), multiprocessing.Value("i", 3).value)
            """,
        )
        self.assertPrints(self.box.run([PYTHON, script]), "[1, 2] 3\n")

    @needs_program("node")
    def test_node(self):
        code = """
            const fs = require('fs'), scratch = require('os').tmpdir() + '/a';
            fs.writeFileSync(scratch, 'text'); fs.renameSync(scratch, 'a');
            console.log(require('child_process').execSync('cat a').toString());
        """
        self.assertPrints(self.box.run(["node", "-e", code]), "text\n")

    @needs_program("node", "tsx")
    def test_tsx_from_the_projects_node_modules(self):
        (self.project / "node_modules/.bin").mkdir(parents=True)
        (self.project / "node_modules/.bin/tsx").symlink_to(shutil.which("tsx"))
        self.write("cli/twice.ts", "export const twice = (n: number): number => 2 * n;")
        self.write(
            "cli/main.ts", "import { twice } from './twice'; console.log(`${twice(+process.argv[2])}`);"
        )
        self.assertPrints(self.box.run(["21"], entry=["tsx", "cli/main.ts"]), "42\n")

    @needs_program("sqlite3")
    def test_sqlite3(self):
        sql = "pragma journal_mode=wal; create table t(n); insert into t values (7); vacuum; select n from t;"
        self.assertPrints(self.box.run(["sqlite3", "data.db", sql]), "wal\n7\n")

    @needs_program("gcc")
    def test_gcc(self):
        source = self.write("hello.c", '#include <stdio.h>\nint main(void) { puts("hello"); }\n')
        self.box.run(["gcc", source, "-o", "hello"], check=True)
        self.assertPrints(self.box.run(["./hello"]), "hello\n")

    def test_a_shell_script_that_uses_the_standard_devices(self):
        self.write(
            "tool.sh", "#!/bin/sh -e\necho oops > /dev/stderr; cat /dev/stdin > /dev/stdout 2> /dev/null\n"
        )
        result = self.box.run(entry=["./tool.sh"], input="text")
        self.assertPrints(result, "text")
        self.assertEqual(result.stderr, "oops\n")

    @needs_proc
    @needs_program("git", "setsid")
    def test_a_suite_that_itself_uses_the_kit(self):
        self.write(
            "test_inner.py",
            program("process/suite_in_a_sandbox.py", BACKGROUND=in_background("own_session")),
        )
        with self.new_sandbox(env={**UNMEASURED, "PYTHONPATH": CHECKOUT}) as outer:
            sh(outer, in_background("plain"))
            result = outer.run([PYTHON, "-m", "unittest", "-v", "test_inner"], check=True)
            self.assertRegex(result.stderr, r"\Atest_passes .* ok\n")
            pids = {**self.pids(outer.path), **self.pids(outer.path / result.stdout)}
            self.assertEqual(set(pids), {"plain", "own_session"})
            self.assertRunning(pids)
        self.assertEnded(pids)
