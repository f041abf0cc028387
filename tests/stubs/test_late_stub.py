"""A program that was spawned before the sandbox's first stub has no stubs on its PATH."""

import warnings

from skyreach_testkit import SandboxWarning
from tests.support import ScratchCase


def ask(shell, line):
    shell.send_line(f"{line}; echo done")
    shell.expect("done\n")


class LateStub(ScratchCase):
    def warnings_of(self, test):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", SandboxWarning)
            with self.new_sandbox() as box:
                test(box)
        return [str(each.message) for each in caught if each.category is SandboxWarning]

    def test_it_warns_if_the_test_goes_on_with_only_that_program(self):
        def test(box):
            with box.spawn(["sh"]) as shell:
                stub = box.stub("uname").on()
                box.stub("uname")
                ask(shell, "uname")
            self.assertEqual(stub.calls, [])

        [warning] = self.warnings_of(test)
        self.assertRegex(warning, r"(?s)the stub 'uname' .*\$ sh\n.*before spawn")

    def test_it_is_silent_if_the_stub_may_be_meant_for_something_else(self):
        def for_a_later_command(box):
            with box.spawn(["sh"]) as shell:
                box.stub("uname")
                ask(shell, "true")
                box.run(["true"], check=True)

        def beside_a_server_that_is_left_alone(box):
            with box.spawn(["sh"]) as shell:
                ask(shell, "true")
                box.stub("uname")

        def by_its_path(box):
            with box.spawn(["sh"]) as shell:
                ask(shell, f"EDITOR={box.stub('uname').path}")

        def after_another_stub(box):
            box.stub("first")
            with box.spawn(["sh"]) as shell:
                box.stub("uname")
                ask(shell, "true")

        for test in (
            for_a_later_command,
            beside_a_server_that_is_left_alone,
            by_its_path,
            after_another_stub,
        ):
            with self.subTest(test.__name__):
                self.assertEqual(self.warnings_of(test), [])
