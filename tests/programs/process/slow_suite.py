from skyreach_testkit import SandboxTestCase

FIRST = ...
KIND = ...
LAST = ...


class Slow(SandboxTestCase):
    def test_1(self):
        self.run_command(["sh", "-c", FIRST])
        if KIND == "command":
            self.run_command(["sh", "-c", LAST])
        else:
            self.spawn(["sh", "-c", LAST]).wait()

    def test_2(self):
        print("carried on")
