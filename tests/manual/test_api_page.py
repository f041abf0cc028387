"""docs/api.rst is equal to the code."""

import inspect
import re
import runpy
import unittest

import skyreach_testkit as kit
from tests.package.test_interface import public_members
from tests.support import CHECKOUT

PAGE = (CHECKOUT / "docs/api.rst").read_text(encoding="utf-8")


def section(title):
    """The text below a heading, up to the next one."""
    pattern = rf"^{re.escape(title)}\n[-~^]+\n(.*?)(?=^[^\n]+\n[-~^]{{3,}}$|\Z)"
    match = re.search(pattern, PAGE, re.MULTILINE | re.DOTALL)
    return match[1] if match else ""


class ApiPage(unittest.TestCase):
    def test_it_is_what_the_script_writes(self):
        script = runpy.run_path(str(CHECKOUT / "scripts/write_api_page.py"))
        self.maxDiff = None
        self.assertEqual(PAGE, script["page"](), "\nRun: python scripts/write_api_page.py")

    def test_each_public_name_has_an_entry(self):
        missing = [name for name in kit.__all__ if not section(name) and f"\n``{name}``\n" not in PAGE]
        self.assertEqual(missing, [])

    def test_each_member_has_an_entry_with_its_parameters(self):
        missing = []
        for name, member in [*public_members(), ("Sandbox.run", kit.Sandbox.run)]:
            owner, _, own_name = name.rpartition(".")
            if owner == "SandboxTestCase" or isinstance(member, type):
                continue
            if entry := section(name):
                names = inspect.signature(member).parameters.keys() - {"self", "options"}
                missing += [f"{name}({each})" for each in names if f"``{each}``" not in entry]
            elif f"\n``{name}``\n" not in PAGE and f"- ``{own_name}``: `Sandbox." not in section(owner):
                missing.append(name)
        self.assertEqual(missing, [])

    def test_each_class_attribute_has_its_default(self):
        listed = re.findall(r"^- ``(\w+) = ", section("SandboxMixin"), re.MULTILINE)
        self.assertCountEqual(listed, kit.SandboxMixin.__annotations__)

    def test_the_variables_are_those_that_the_kit_reads(self):
        source = (CHECKOUT / "skyreach_testkit/settings/variables.py").read_text(encoding="utf-8")
        read = set(re.findall(r'"([A-Z]+_[A-Z_]+)"', source))
        self.assertEqual(set(re.findall(r"^``(\w+)``$", section("Variables"), re.MULTILINE)), read)

    def test_the_constants_have_their_contents(self):
        placeholders = [placeholder for _, placeholder in kit.DEFAULT_REDACTIONS]
        files = re.findall(r"[\w./-]*/[\w.]*", repr(kit.SKYREACH_LAYOUT))
        for part in (*kit.DEFAULT_DENY_READ, *placeholders, *files):
            self.assertIn(f"``{part}``", section("Constants"))
