"""The package as users get it, and the shape that the design gives it."""

import ast
import graphlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import subprocess
import unittest
import zipfile

import skyreach_testkit
from tests.manual.test_docs import named_files
from tests.support import (
    CHECKOUT,
    GIT_WITHOUT_MAINTENANCE,
    ScratchCase,
    needs_module,
    needs_program,
    program,
    skip_unless,
)

PACKAGE = CHECKOUT / "skyreach_testkit"
USERS_SUITE = program("docs/installed_suite.py")
CURE = 'deleted=["notes.txt"]'  # For the README's test that is wrong on purpose.
# From the top down: a room may import only from those after it.
ROOMS = [
    *("__init__ __main__ cli", "pytest_plugin runners", "skyreach", "sandbox", "transcripts", "session"),
    *("snapshots checks git builds stubs record", "settings", "process terminal isolation environment"),
    *("storage files", "system text", "repo_root"),
]
SYSTEM_QUESTIONS = {
    *("sys.platform", "sys.getwindowsversion", "os.name", "os.uname", "sysconfig.get_platform"),
    *("platform.system", "platform.platform", "platform.uname", "platform.mac_ver", "platform.win32_ver"),
}
# These run inside the program under test, where the kit can't be imported.
STANDALONE = {PACKAGE / "stubs/client.py", *PACKAGE.glob("environment/shims/*.py")}


def modules_imported(source, package):
    """The modules that this code, in a module of that package, imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                path = CHECKOUT / module.replace(".", "/") / alias.name
                is_module = path.is_dir() or path.with_suffix(".py").exists()
                yield f"{module}.{alias.name}" if is_module else module


def rooms_imported(source, package):
    for top, room, *_ in (f"{name}.".split(".") for name in modules_imported(source, package)):
        if top == PACKAGE.name:
            yield room or "__init__"


def questions_about_the_system(source):
    """The names by which this code asks which system it runs on."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            names = [ast.unparse(node)]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from SYSTEM_QUESTIONS.intersection(names)


def can_build_wheels():
    versions = [found.version for found in importlib.metadata.distributions(name="setuptools")]
    return bool(versions) and [int(part) for part in versions[0].split(".")[:2]] >= [70, 1]


@needs_program("git", "gzip", "sort")
@needs_module("pip", "pytest")
@skip_unless(can_build_wheels(), "setuptools 70.1 or later")
class Installed(ScratchCase):
    def setUp(self):
        super().setUp()
        self.source, self.site = self.scratch / "source", self.scratch / "site"
        shutil.copytree(PACKAGE, self.source / PACKAGE.name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("setup.cfg", "pyproject.toml", "README.rst", ".gitignore"):
            shutil.copy(CHECKOUT / name, self.source)

    def pip(self, *args):
        done = self.python("-m", "pip", *args, "--no-index", "--no-build-isolation", env={"PYTHONPATH": ""})
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def check_install(self, requirement):
        self.pip("install", "--target", self.site, requirement)
        self.write("test_theirs.py", USERS_SUITE)
        env = {"PYTHONPATH": str(self.site), "COVERAGE_PROCESS_CONFIG": ""}
        done = self.python("-S", "-m", "unittest", env=env)
        self.assertRegex(done.stderr, r"Ran 1 test.*\n\nOK")
        version = self.python("-S", self.site / "bin/skyreach-testkit", "--version", env=env)
        self.assertEqual(version.stdout, f"skyreach-testkit {skyreach_testkit.__version__}\n")
        (self.project / "test_theirs.py").unlink()
        self.check_the_readmes_examples()

    def check_the_readmes_examples(self):
        files = named_files("README")
        for name, code in files.items():
            self.write(name, code)
        # The checkout isn't on this path. Under -S, nor is any other installed copy.
        env = {"PYTHONPATH": str(self.site), "COVERAGE_PROCESS_CONFIG": ""}

        failed = self.python("-S", "-m", "unittest", env=env)
        self.assertRegex(failed.stderr, r"(?s)not expected:\n  deleted notes.txt\n.*FAILED \(failures=1\)")
        shown = self.python("-S", "-m", "skyreach_testkit", "show", env=env)
        self.assertIn("$ gzip notes.txt", shown.stdout)
        self.python("-S", "-m", "skyreach_testkit", "clean", env=env).check_returncode()
        self.assertEqual(self.kept(), [])

        self.assertIn(f"``{CURE}``", (self.source / "README.rst").read_text(encoding="utf-8"))
        self.write("test_gzip.py", files["test_gzip.py"].replace("created=", f"{CURE}, created="))
        self.assertRegex(self.python("-S", "-m", "unittest", env=env).stderr, r"Ran 1 test.*\n\nOK")

        # pytest may come from site-packages or from this run's PYTHONPATH. The installed kit precedes both.
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(self.site), os.environ.get("PYTHONPATH")]))
        found = self.python("-c", "import skyreach_testkit as kit; print(kit.__file__)", env=env)
        self.assertEqual(found.stdout, f"{self.site}/skyreach_testkit/__init__.py\n")
        self.assertIn(" 2 passed in ", self.python("-m", "pytest", env=env).stdout)

    def test_from_a_wheel(self):
        self.pip("wheel", "--wheel-dir", self.scratch, self.source)
        [wheel] = self.scratch.glob("*.whl")
        with zipfile.ZipFile(wheel) as archive:
            self.assertIn("skyreach_testkit/py.typed", archive.namelist())
            [metadata] = [
                archive.read(name).decode() for name in archive.namelist() if name.endswith("/METADATA")
            ]
        needs = [line for line in metadata.splitlines() if line.startswith("Requires-Dist")]
        self.assertEqual(needs, ['Requires-Dist: PyYAML; extra == "yaml"'])
        self.check_install(wheel)

    def test_from_git(self):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
        for args in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Copy"]):
            subprocess.run([*GIT_WITHOUT_MAINTENANCE, *args], cwd=self.source, check=True)
        self.check_install(f"git+{self.source.as_uri()}")


class Shape(unittest.TestCase):
    def test_every_public_name_loads_and_nothing_else_is_offered(self):
        for name in skyreach_testkit.__all__:
            self.assertIsNotNone(getattr(skyreach_testkit, name))
        self.assertEqual(set(dir(skyreach_testkit)), {*skyreach_testkit.__all__, "__version__"})
        self.assertFalse(hasattr(skyreach_testkit, "Session"))

    def test_imports_point_down(self):
        level = {name: index for index, names in enumerate(ROOMS) for name in names.split()}
        for path in PACKAGE.rglob("*.py"):
            top, room, *_ = parts = path.relative_to(CHECKOUT).with_suffix("").parts
            for target in rooms_imported(path.read_bytes(), ".".join([top, *parts[1:-1]])):
                self.assertGreaterEqual(level[target], level[room], f"{path} imports {target}")

    def test_no_files_import_each_other_even_for_types(self):
        graph = {}
        for path in PACKAGE.rglob("*.py"):
            *package, name = path.relative_to(CHECKOUT).with_suffix("").parts
            graph[".".join([*package, name])] = set(modules_imported(path.read_bytes(), ".".join(package)))
        self.assertIn("skyreach_testkit.session.session", graph["skyreach_testkit.sandbox"])
        graphlib.TopologicalSorter(graph).prepare()  # It raises at a circle, and names its files.

    def test_every_spelling_of_an_import_is_noticed(self):
        for line, room in {
            "from ..session.session import Session": "session",
            "from .. import cli": "cli",
            "from skyreach_testkit.session import session": "session",
            "from skyreach_testkit import Sandbox": "__init__",
            "import skyreach_testkit.session.session as session": "session",
            "import os, skyreach_testkit": "__init__",
        }.items():
            self.assertEqual(list(rooms_imported(line, "skyreach_testkit.text")), [room], line)

    def test_no_file_above_system_asks_which_system_it_is_on(self):
        found = []
        for path in sorted(set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("system/**/*.py")) - STANDALONE):
            source, package = path.read_bytes(), ".".join(path.relative_to(CHECKOUT).parts[:-1])
            imported = modules_imported(source, package)
            one_systems = [name for name in imported if re.search(r"\.system\.(posix|windows)\b", name)]
            found += [f"{path}: {name}" for name in (*questions_about_the_system(source), *one_systems)]
        self.assertEqual(found, [])

    def test_a_question_about_the_system_is_noticed_in_code_only(self):
        for line in ("sys.platform.startswith('win')", "from os import name as n", "f(platform.system())"):
            self.assertEqual(len(list(questions_about_the_system(line))), 1, line)
        self.assertEqual(list(questions_about_the_system("'sys.platform'; path.name  # os.name")), [])

    def test_each_room_names_a_file_to_read_first_and_each_class_says_what_it_is(self):
        for path in set(PACKAGE.glob("*/__init__.py")) - {PACKAGE / "cli/__init__.py"}:
            [first] = re.findall(r"Start with ``(.*?)``", path.read_text())
            self.assertTrue((path.parent / first).exists(), path)
        for path in PACKAGE.rglob("*.py"):
            classes = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)]
            self.assertEqual([node.name for node in classes if not ast.get_docstring(node)], [], path)
