"""A program that is running already meets a stub that is made later."""

from tests.support import ScratchCase


class LateStub(ScratchCase):
    def test_a_shell_that_was_spawned_before_the_first_stub_calls_it(self):
        box = self.sandbox(strict=True)
        with box.spawn(["sh"]) as shell:
            stub = box.stub("uname").on(stdout="stubbed\n")
            shell.send_line("uname -s")
            shell.expect("stubbed\n", timeout=10)
        self.assertEqual([call.args for call in stub.calls], [["-s"]])

    def test_so_does_an_alias_for_that_name(self):
        box = self.sandbox(aliases={"system": ["uname", "-s"]})
        with box.spawn(["sh"]) as shell:
            box.stub("uname").on(stdout="stubbed\n")
            shell.send_line("system")
            shell.expect("stubbed\n", timeout=10)
