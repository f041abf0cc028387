"""What an editor, a type checker and ``help()`` know of the public interface."""

import inspect
import pydoc
import re
import subprocess
import unittest

import skyreach_testkit
from skyreach_testkit import Sandbox, SandboxTestCase, with_temp_repo
from skyreach_testkit.settings import keywords
from tests.support import CHECKOUT, PYTHON, ScratchCase, needs_program, program

MADE_BY_USERS = ("Sandbox", "Layout", "Isolation", "Reply", "Call")
USERS_CODE = program("docs/typed_calls.py")


def keywords_of(function):
    return {p.name for p in inspect.signature(function).parameters.values() if p.kind is p.KEYWORD_ONLY}


class Keywords(unittest.TestCase):
    def test_those_that_are_spelled_out_are_those_that_are_taken(self):
        self.assertEqual(set(keywords.RunKeywords.__annotations__), keywords_of(Sandbox.run))
        self.assertEqual(set(keywords.SpawnKeywords.__annotations__), keywords_of(Sandbox.spawn))
        self.assertEqual(
            set(keywords.SandboxKeywords.__annotations__), keywords_of(Sandbox) - keywords_of(with_temp_repo)
        )


def public_members():
    """Each public class and function, and each method and property that the kit gives such a class."""
    for name in skyreach_testkit.__all__:
        public = getattr(skyreach_testkit, name)
        if callable(public):
            yield name, public
        for kind in getattr(public, "__mro__", ()):
            for member_name, member in vars(kind).items() if kind.__module__.startswith("skyreach") else ():
                is_code = inspect.isroutine(member) or isinstance(member, property)
                if (
                    is_code
                    and not member_name.startswith("_")
                    and not hasattr(unittest.TestCase, member_name)
                ):
                    yield f"{name}.{member_name}", getattr(public, member_name)


class Help(unittest.TestCase):
    def test_it_teaches_each_member_and_each_parameter(self):
        untaught = []
        for name, member in public_members():
            text = vars(member).get("__doc__") if isinstance(member, type) else member.__doc__
            if not text:
                untaught.append(name)
            elif (inspect.isroutine(member) and callable(member)) or name in MADE_BY_USERS:
                for parameter in inspect.signature(member).parameters.values():
                    is_explained = re.search(rf":(param|ivar) {parameter.name}:", text)
                    if not is_explained and parameter.name not in ("self", "options"):
                        untaught.append(f"{name}({parameter.name})")
        self.assertEqual(untaught, [])

    def test_a_wrapper_teaches_what_it_passes_on(self):
        self.assertRegex(
            pydoc.render_doc(SandboxTestCase.run_command), r"(?s)command_entry.*timeout.*:raises"
        )
        self.assertIn("self.sandbox.path", pydoc.render_doc(SandboxTestCase))


class TypeCheckers(ScratchCase):
    def check_rejects_just_the_wrong_lines(self, *command):
        lines = self.write("theirs.py", USERS_CODE).read_text().splitlines()
        env = self.environment(MYPYPATH=str(CHECKOUT))
        result = subprocess.run(
            [*command, "theirs.py"], cwd=self.project, env=env, capture_output=True, text=True
        )
        rejected = {int(number) for number in re.findall(r"theirs\.py:(\d+):.* error: ", result.stdout)}
        wrong = {number for number, line in enumerate(lines, 1) if line.endswith("# wrong")}
        self.assertEqual((result.returncode, rejected), (1, wrong), result.stdout + result.stderr)

    @needs_program("mypy")
    def test_mypy(self):
        self.check_rejects_just_the_wrong_lines("mypy", "--follow-imports=silent")

    @needs_program("pyright")
    def test_pyright(self):
        self.check_rejects_just_the_wrong_lines("pyright", "--pythonpath", PYTHON)
