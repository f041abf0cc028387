"""An inner suite with a test case for each plan."""

import os
import tempfile
import unittest
from unittest import mock

from .inner import IS_KIT, JOB, SCRATCH, carry_out, run_command, set_for_the_run
from .sides import Kit, Plain

set_for_the_run("import")
set_for_the_run("session")
if IS_KIT:
    from skyreach_testkit import Layout, SandboxTestCase

    class Base(SandboxTestCase):
        layout = Layout()
        project_root = os.getcwd()
        command_env = {"APP_UNUSED": None}
else:
    Base = unittest.TestCase


def setUpModule():
    set_for_the_run("module")


class Tools:
    def __init__(self, on_end):
        self.on_end = on_end
        self._patch({})

    def _patch(self, variables):
        patch = mock.patch.dict(os.environ, variables)
        patch.start()
        self.on_end(patch.stop)

    def set(self, name, value):
        self._patch({name: value})

    def delete(self, name):
        os.environ.pop(name, None)


def case_for(number):
    class Case(Base):
        @classmethod
        def setUpClass(cls):
            super().setUpClass()
            carry_out(number, "setUpClass", Tools(cls.addClassCleanup))

        def setUp(self):
            carry_out(number, "before setUp", Tools(self.addCleanup))
            super().setUp()
            self.side = Kit(self.sandbox, self) if IS_KIT else Plain(tempfile.mkdtemp(dir=SCRATCH))
            carry_out(number, "setUp", Tools(self.addCleanup), self.side)

        def test(self):
            carry_out(number, "body", Tools(self.addCleanup), self.side)
            run_command(number, self.side)

    return Case


globals().update({f"Case{number}": case_for(number) for number in range(len(JOB["plans"]))})
