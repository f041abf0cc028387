"""Which program a command's first word finds, and what arrives of its arguments."""

import os
import signal

from skyreach_testkit import run_scribe, run_weave, with_temp_repo
from skyreach_testkit.system import conventions, programs
from tests.portable.support import IS_WINDOWS, only_on_windows, python
from tests.support import ScratchCase, is_running, needs_program

ECHO = "console.log(JSON.stringify(process.argv.slice(2))); process.exitCode = 3;"
# As npm 6 writes it. Later ones end with a jump to a missing label, after which Wine's cmd runs nothing.
NPM_SHIM = r"""@ECHO off
SETLOCAL
CALL :find_dp0

IF EXIST "%dp0%\node.exe" (
  SET "_prog=%dp0%\node.exe"
) ELSE (
  SET "_prog=node"
  SET PATHEXT=%PATHEXT:;.JS;=;%
)

"%_prog%"  "%dp0%\..\NAME\cli.js" %*
ENDLOCAL
EXIT /b %errorlevel%
:find_dp0
SET dp0=%~dp0
EXIT /b
"""
TEXTS = [
    *("", "a b", "\t", "/?", "a=b,c;d", "(a)", "<>", "a|b", "a&echo hi", "^", "a^b c", "!OS!", "\xe9\u2603"),
    *('"', 'a"b', 'a"&echo hi&"', '{"a": "b c"}', "'", "x\\", "x y\\", '\\"', "\\\\ \\\\"),
]


@needs_program("node")
class NpmPrograms(ScratchCase):
    def install(self, name, code):
        """Put a package's program into the project, with the scripts that npm makes for it on Windows."""
        self.write(f"node_modules/{name}/cli.js", code)
        self.write(f"node_modules/.bin/{name}", f'#!/bin/sh\nexec node "${{0%/*}}/../{name}/cli.js" "$@"\n')
        shim = self.project / f"node_modules/.bin/{name}.cmd"
        shim.write_text(NPM_SHIM.replace("NAME", name), encoding="ascii", newline="\r\n")

    def test_the_default_entry_finds_tsx(self):
        self.install("tsx", "require(process.argv[2]);")
        self.write(
            "cli/skyreach.ts",
            """
            const input = require("fs").readFileSync(0, "utf8");
            const rest = [process.env.REPO_ROOT, process.cwd(), process.env.FORCE_COLOR];
            console.log(JSON.stringify([process.argv.slice(3), input, ...rest]));
            """,
        )
        with with_temp_repo(project_root=self.project) as repo:
            rest = [str(repo), str(repo), "0"]
            self.assertEqual(os.environ["REPO_ROOT"], str(repo))
            self.assertEqual(
                run_weave(["plan", "a b"], repo=repo).json(), [["weave", "plan", "a b"], "", *rest]
            )
            self.assertEqual(
                run_scribe(["go"], repo=repo).json(), [["scribe"], "go\nfinalize\nexit\n", *rest]
            )

    def test_arguments_arrive_as_text(self):
        self.project = self.project / "R&D (new)"
        self.write("tools/echo.js", ECHO)
        self.write("tools/echo", '#!/bin/sh\nexec node "${0%/*}/echo.js" "$@"\n')
        self.write("tools/echo.bat", '@node "%~dp0echo.js" %*\n')
        result = self.sandbox().run(TEXTS, entry=["tools/echo"])
        self.assertEqual((result.returncode, result.json()), (3, TEXTS))

    def test_arguments_arrive_as_text_through_npms_script(self):
        self.install("tool", ECHO)
        box = self.sandbox(entry=["tool"])
        for texts in (TEXTS, TEXTS[::-1]):
            self.assertEqual(box.run(texts).json(), texts)
        with box.spawn(TEXTS) as process:
            self.assertEqual(process.wait().json(), TEXTS)

    @only_on_windows
    def test_what_cmd_would_change_is_refused(self):
        self.install("tool", ECHO)
        box = self.sandbox(entry=["tool"])
        for text in ("%OS%", "50%", "a\nb", "a\rb", "a\x1ab", "a" * 9000):
            with self.subTest(text[:9]), self.assertRaisesRegex(ValueError, "tool.cmd is a batch file"):
                box.run([text])

    @only_on_windows
    def test_npms_script_is_refused_in_a_folder_whose_name_it_would_misread(self):
        for name in ("R&D", "a^b"):
            self.project = self.scratch / name
            self.install("tool", ECHO)
            with self.subTest(name), self.assertRaisesRegex(ValueError, "in its own path"):
                self.sandbox(project_root=self.project).run(["tool"])

    def test_sigterm_ends_the_program_behind_npms_script(self):
        self.install("tool", "console.log(process.pid); setInterval(() => {}, 1000);")
        process = self.sandbox().spawn(["tool"])
        process.expect("\n")
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait().exit_code, 1 if IS_WINDOWS else -signal.SIGTERM)
        self.assertFalse(is_running(int(process.stdout)))

    @only_on_windows
    def test_a_batch_file_is_not_started_in_a_network_folder(self):
        with self.assertRaisesRegex(ValueError, "network folder"):
            programs.popen_args(["C:\\tool.cmd"], "//server/share/repo")

    def test_any_other_program_gets_those_too(self):
        texts = [*TEXTS, "%OS%", "a\nb"]
        self.write("echo.js", ECHO)
        self.assertEqual(self.sandbox().run(texts, entry=["node", "echo.js"]).json(), texts)


class Search(ScratchCase):
    def program(self, folder, text):
        self.write(folder / "tool", f"#!/bin/sh\necho {text}\n")
        self.write(folder / "tool.cmd", f"@echo {text}\n")

    def test_the_commands_own_path_decides(self):
        self.program(self.scratch / "parents", "parent")
        self.program(self.scratch / "own", "own")
        self.machine_has(PATH=f"{self.scratch / 'parents'}{os.pathsep}{os.environ['PATH']}")
        box = self.sandbox(isolation=None)
        self.assertEqual(box.run(["tool"]).stdout, "parent\n")
        self.assertEqual(box.run(["tool"], env={"PATH": self.scratch / "own"}).stdout, "own\n")
        for path in (self.tmp, None):
            with self.assertRaisesRegex(FileNotFoundError, "can't find the program 'tool'"):
                box.run(["tool"], env={"PATH": path})

    def test_the_working_directory_is_not_searched(self):
        box = self.sandbox()
        self.program(box.path, "repo")
        with self.assertRaisesRegex(FileNotFoundError, "The working directory has it"):
            box.run(["tool"])
        self.assertEqual(box.run([os.path.join(".", "tool")]).stdout, "repo\n")

    def test_python_is_the_suites(self):
        result = self.sandbox().run(["python", "-c", "import sys; print(sys.prefix)"])
        self.assertEqual(result.stdout, self.python("-c", "import sys; print(sys.prefix)").stdout)

    def test_a_missing_script_is_reported(self):
        with self.assertRaisesRegex(FileNotFoundError, "can't find the script"):
            self.sandbox().run(entry=[python("")[0], self.project / "missing.py"])

    @only_on_windows
    def test_an_empty_or_missing_path_is_not_the_working_directory(self):
        self.machine_has(PATH=os.environ["PATH"] + ";;")
        box = self.sandbox()
        self.program(box.path, "repo")
        for env in ({}, {"Path": ";"}, {"Path": ""}, {"Path": None}):
            with self.subTest(env), self.assertRaises(FileNotFoundError):
                box.run(["tool"], env=env)

    @only_on_windows
    def test_the_commands_own_pathext_decides(self):
        for ending in ("cmd", "bat", "js"):
            self.write(f"my bin/tool.{ending}", f"@echo {ending}\n")
        box = self.sandbox(env={"Path": f'"{self.project / "my bin"}"'})
        self.assertEqual(box.run(["TOOL"], env={"PathExt": ".JS;.CMD;.BAT"}).stdout, "cmd\n")
        self.assertEqual(box.run(["tool"], env={"PATHEXT": None}).stdout, "bat\n")
        self.assertEqual(box.run(["tool.cmd"], env={"PATHEXT": ".EXE"}).stdout, "cmd\n")
        with self.assertRaises(FileNotFoundError):
            box.run(["tool"], env={"PATHEXT": ".EXE"})
        with self.assertRaisesRegex(PermissionError, "put its interpreter first"):
            box.run([self.project / "my bin/tool.js"])

    @only_on_windows
    def test_a_folder_that_cant_stand_in_a_list_is_refused(self):
        project = self.write("a;b/pyproject.toml", "").parent
        with self.assertRaisesRegex(ValueError, "has a ';'"):
            self.sandbox(project_root=project).run(python("pass"))


@only_on_windows
class Lacking(ScratchCase):
    def test_aliases_raise_at_once(self):
        for entry in (["node"], None):
            with self.assertRaisesRegex(NotImplementedError, f"aliases .* {conventions.SYSTEM}"):
                self.new_sandbox(aliases={"tool": entry})

    def test_transcripts_raise_at_once(self):
        with self.assertRaisesRegex(NotImplementedError, "transcripts .* Windows"):
            self.sandbox().assert_transcript(self.write("a.t", "$ true\n"))

    def test_shell_says_so(self):
        done = self.run_kit("shell")
        self.assertNotEqual(done.returncode, 0)
        self.assertRegex(done.stderr, r"\A[^\n]*shell command is not available on Windows")
