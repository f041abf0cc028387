"""The manual renders, names everything public, and its examples run."""

import ast
import inspect
import re
import shutil
import subprocess
import textwrap
import unittest
import zipfile
from unittest import mock

import skyreach_testkit
from skyreach_testkit import Layout
from tests.go_cache import warm_go_cache
from tests.support import CHECKOUT, PYTHON, ScratchCase, needs_landlock, needs_module, needs_program, program

PAGES = {
    path: path.read_text(encoding="utf-8") for path in [CHECKOUT / "README.rst", *CHECKOUT.glob("docs/*.rst")]
}
NOTES_APP = program("docs/notes_app.py")
SKYREACH_FILES = ("# skyreach_case.py", "# test_skyreach.py")  # See test_skyreach_page.py.

GO_APP = 'package main\nimport "syscall"\nfunc main() { syscall.Write(1, []byte("no notes\\n")) }\n'
SKIP_MARK = r"\.\. skyreach: skip, since .*\n\n"
# In a URL, in xdist's ssh= and socket=, after ssh, or as user@host:path.
HOST = re.compile(
    r"(?:://|\bssh=|\bsocket=|\bssh +(?:-\S+ +)*|\w@(?=[\w.-]+:))(?:[^\s/@\"']+@)?([\w.-]+)",
)
LOCAL_OR_RESERVED = re.compile(r"localhost|127\.0\.0\.1|.+\.(invalid|test|example)")


def other_hosts(code):
    return [host for host in HOST.findall(code) if not LOCAL_OR_RESERVED.fullmatch(host)]


def blocks(language):
    """Yield each block's page and text. Refuse one that tests would run, if it names another host."""
    for path, text in sorted(PAGES.items()):
        for match in re.finditer(rf"({SKIP_MARK})?\.\. code:: {language}\n\n((?:   .*\n|\n)+)", text):
            code = textwrap.dedent(match[2]).strip() + "\n"
            is_run = language in ("python", "sh") or (language == "console" and not match[1])
            if is_run and other_hosts(code):
                raise AssertionError(f"{path.name} names {other_hosts(code)}: make that a text block")
            yield path.stem, code


def run_console_blocks(sandbox, page):
    assert page in dict(blocks("console"))  # That call refuses other hosts before anything runs.
    sandbox.assert_transcript(CHECKOUT / f"docs/{page}.rst")


def named_files(page):
    """The Python blocks that start with a comment naming their file."""
    return {code.split()[1]: code for where, code in blocks("python") if where == page}


class Text(unittest.TestCase):
    @needs_module("docutils", "pygments")
    def test_renders_without_warnings(self):
        from docutils.core import publish_doctree

        for path, text in PAGES.items():
            with self.subTest(path.name):
                self.assertTrue(
                    publish_doctree(text, str(path), settings_overrides={"halt_level": 2}).children
                )

    def test_links_lead_somewhere_and_the_readme_lists_every_page(self):
        linked = {
            path: {path.parent / link for link in re.findall(r"<(\S+\.rst)>`_", text)}
            for path, text in PAGES.items()
        }
        self.assertLessEqual(set().union(*linked.values()), set(PAGES))
        self.assertEqual(linked[CHECKOUT / "README.rst"], set(CHECKOUT.glob("docs/*.rst")))

    def test_a_console_block_is_run_or_says_why_not(self):
        unskipped = re.compile(r"^(?!\.\. skyreach: skip, since ).*\n\n\.\. code:: console", re.MULTILINE)
        pages = {path.stem for path, text in PAGES.items() if unskipped.search(text)}
        self.assertEqual(pages, {"tutorial", "ci", "isolation"})

    def test_a_block_that_names_another_host_is_never_run(self):
        for language in ("python", "sh", "console"):
            self.assertTrue(list(blocks(language)))
        [with_ssh] = [text for page, text in blocks("text") if page == "ci"]
        self.assertEqual(other_hosts(with_ssh), ["one", "two"])
        for line in ("curl https://far/x", "ssh -t me@far", "git clone git@far:x", "--tx socket=far:1"):
            for language in ("python", "sh", "console"):
                page = {CHECKOUT / "page.rst": f".. code:: {language}\n\n   {line}\n"}
                with mock.patch.dict(PAGES, page), self.assertRaisesRegex(AssertionError, "'far'"):
                    list(blocks(language))

    def test_every_example_sets_its_layout(self):
        # One that doesn't would hand Skyreach's files to whoever copies it.
        lacking = [
            f"{page}: {node.name}"
            for page, code in blocks("python")
            for node in ast.parse(code).body
            if isinstance(node, ast.ClassDef)
            and "SandboxTestCase" in map(ast.unparse, node.bases)
            and not any(ast.unparse(line).startswith("layout = ") for line in node.body)
        ]
        self.assertEqual(lacking, [])

    def test_every_public_name_and_member_is_documented(self):
        documented = set(re.findall(r"\w+", " ".join(re.findall(r"``([^`]+)``", "".join(PAGES.values())))))
        documented.update(re.findall(r"^\w+\.(\w+)\n\^+$", PAGES[CHECKOUT / "docs/api.rst"], re.MULTILINE))
        names = set(skyreach_testkit.__all__)
        for public in map(skyreach_testkit.__getattr__, skyreach_testkit.__all__):
            ours = [kind for kind in getattr(public, "__mro__", ()) if kind.__module__.startswith("skyreach")]
            names.update(name for kind in ours for name in vars(kind) if not hasattr(unittest.TestCase, name))
            if inspect.isfunction(public):
                names.update(inspect.signature(public).parameters)
        self.assertEqual({name for name in names - documented if not name.startswith("_")}, set())


@needs_program("git", "tsx", "esbuild", "node", "gcc")
@needs_module("pip", "pytest_httpserver")
class Examples(ScratchCase):
    def write_wheel(self):
        (self.project / "dist").mkdir()
        with zipfile.ZipFile(self.project / "dist/notes-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr("notes.py", "def main(): print('no notes')")
            for name, text in {
                "METADATA": "Metadata-Version: 2.1\nName: notes\nVersion: 1\n",
                "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                "entry_points.txt": "[console_scripts]\nnotes = notes:main\n",
                "RECORD": "",
            }.items():
                wheel.writestr(f"notes-1.dist-info/{name}", text)

    def test_python_blocks(self):
        self.write("src/notes/__main__.py", NOTES_APP)
        self.write_typescript_app()
        self.write("packages/notes/main.js", 'console.log("no notes");')
        source = self.write("src/notes.c", 'int puts(const char *); int main() { puts("no notes"); }')
        subprocess.run(["gcc", source, "-o", self.write("target/debug/notes", "#!")], check=True)
        self.write_wheel()
        (self.project / ".coverage-data").mkdir()
        self.write("node_modules/.bin/.keep", "").with_name("tsx").symlink_to(shutil.which("tsx"))
        have_own_tests = ("README", "tutorial", "pytest")
        examples = [(page, code) for page, code in blocks("python") if page not in have_own_tests]
        examples = [(page, code) for page, code in examples if not code.startswith(SKYREACH_FILES)]
        examples = [(page, code) for page, code in examples if "class Go(" not in code]
        # The tests of the fixture run this one.
        examples = [(page, code) for page, code in examples if "def test_moved(" not in code]
        # Discovery imports this first, so that no example may have anything to warn of.
        self.write(
            "test_0.py", "import skyreach_testkit; skyreach_testkit.SandboxMixin.strict_sandbox = True"
        )
        with_snapshots = []
        for number, (page, code) in enumerate(examples):
            module = self.write(f"test_{page.replace('-', '_')}_{number}.py", code)
            if "assertSnapshot" in code or "assert_snapshot" in code:
                with_snapshots.append(module.stem)
        # The second run, of all the examples, compares with what the first one stored.
        for mode, modules in (("always", with_snapshots), ("no", [])):
            env = {"SKYREACH_SNAPSHOTS": mode, "COVERAGE_PROCESS_CONFIG": ""}
            done = self.python("-m", "unittest", *modules, env=env)
            self.assertEqual(done.returncode, 0, done.stderr)
        written = sum(code.count("    def test_") for _, code in examples)
        self.assertGreaterEqual(int(re.search(r"Ran (\d+) tests", done.stderr)[1]), written)
        [stored] = self.project.glob("snapshots/*/*.file.snap")
        self.assertIn(("snapshots", stored.read_text()), list(blocks("text")))

    @needs_program("go")
    def test_the_example_for_go(self):
        [example] = [code for _, code in blocks("python") if "class Go(" in code]
        warm_go_cache(self, "syscall")
        self.write("test_go.py", example)
        self.write("go.mod", "module notes\n\ngo 1.20\n")
        self.write("cmd/notes/main.go", GO_APP)
        # In a repository, Go also runs git, to stamp the program.
        subprocess.run(["git", "init", "--quiet"], cwd=self.project, check=True)
        done = self.python("-m", "unittest", env={"COVERAGE_PROCESS_CONFIG": ""}, timeout=700)
        self.assertRegex(done.stderr, r"Ran 1 test.*\n\nOK")

    @needs_landlock
    def test_shell_blocks_in_a_project_with_a_failing_test(self):
        self.write("test_gzip.py", named_files("README")["test_gzip.py"])
        for page, script in blocks("sh"):
            with self.subTest(page):
                self.assertIn("Sandbox preserved", self.python("-m", "unittest").stderr)
                done = subprocess.run(
                    ["sh", "-ec", f'python() {{ "$0" "$@"; }}\n{script}', PYTHON],
                    cwd=self.project,
                    env=self.environment(),
                    input="",
                    capture_output=True,
                    text=True,
                )
                # The CI script passes on the status of the failing suite.
                self.assertEqual(done.returncode, int("exit $status" in script), done.stdout + done.stderr)
                if "testkit show" in script:
                    self.assertIn("created  notes.txt.gz", done.stdout)


class ConsoleBlocks(ScratchCase):
    def project_of_a_reader(self, files):
        """A sandbox that stands for the reader's project. What differs between runs reads as on the page."""
        kit = dict.fromkeys(("TEST_REPO_BASE", "SKYREACH_SNAPSHOTS", "COVERAGE_*", "PYTHONWARNINGS"))
        plugins = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_PLUGINS": "xdist.plugin"}
        sandbox = self.sandbox(
            layout=Layout({"pyproject.toml": "", **files}),
            env={**kit, **plugins, "PYTHONPATH": CHECKOUT, "TMPDIR": self.tmp},
            aliases={"python": [PYTHON]},
            isolation=None,
            timeout=300,
            redactions=(),
            strict=True,
        )
        self.stand_ins = {
            re.escape(str(sandbox.path)): "/home/me/todo",
            rf"(?<=  )({re.escape(PYTHON)}|python3)(?= -m)": "python",
            re.escape(PYTHON): "/usr/bin/python3",
            r"(?<=-)\d{13}": "1783760400000",
            r"(?<=after )[\d.]+(?= s\])": "0.02",
            r"(?<= in )[\d.]+s": "0.30s",
            r"\d+s(?= ago)": "2s",
            # Python 3.10 prints neither the method here nor marks under a line of code.
            r"(?<=\(test_done\.Done)(\.test_first)?\)": ".test_first)",
            r"\n *[~^]+(?=\n)": "",
        }
        for pattern, shown in self.stand_ins.items():
            sandbox.redact(re.compile(pattern), shown)
        return sandbox

    @needs_program("gzip")
    def test_the_reports_that_are_shown_are_true(self):
        # They aren't console blocks, since a report's own "$" lines would be taken for commands.
        for page, module in (("README", "test_gzip"), ("tutorial", "test_done")):
            with self.subTest(page):
                done = self.project_of_a_reader(named_files(page)).run(["python", "-m", "unittest", module])
                self.assertEqual(done.returncode, 1)
                printed = done.stderr
                for pattern, shown in self.stand_ins.items():
                    printed = re.sub(pattern, shown, printed)
                [report] = [text for where, text in blocks("text") if where == page]
                self.assertIn(f"\n{report}\n---", printed)

    @needs_module("xdist", "unittest_parallel")
    def test_the_tutorial_and_then_the_runners_of_the_ci_page(self):
        sandbox = self.project_of_a_reader(named_files("tutorial"))
        for page in ("tutorial", "ci"):
            run_console_blocks(sandbox, page)

    @needs_module("coverage")
    def test_the_recipe_for_coverage(self):
        [settings] = [text for page, text in blocks("toml") if page == "isolation"]
        [test] = [code for _, code in blocks("python") if "class Measured" in code]
        files = {"pyproject.toml": settings, "test_it.py": test, "notes/__main__.py": NOTES_APP}
        sandbox = self.project_of_a_reader({**files, "notes/__init__.py": ""})
        run_console_blocks(sandbox, "isolation")
        self.assertRegex(sandbox.run(["coverage", "report"]).stdout, r"__main__.py +11 +4 ")
