from skyreach_testkit import Sandbox, SandboxTestCase


def run(box):
    box.run(["sh", "-c", "echo $((6 * 7)) printed"])


class Case(SandboxTestCase):
    def test_mixin(self):
        run(self.sandbox)
        self.fail()

    def test_mixin_subtest(self):
        run(self.sandbox)
        with self.subTest():
            self.fail()


def test_block():
    with Sandbox() as box:
        run(box)
        assert False
