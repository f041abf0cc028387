import os

from skyreach_testkit import Layout, SandboxTestCase


def prepare(sandbox):
    sandbox.run(["sh", "-c", 'echo "$PWD" > where; mkdir -p ~/.config/app'])


class It(SandboxTestCase):
    layout = Layout({"~/.config/app/": None})
    if os.environ["BUILT"]:
        layout = Layout.from_build(prepare)

    def test_it(self):
        if not os.environ["BUILT"]:
            self.sandbox.write("where", f"{self.repo}\n")
        self.run_command(["true"])
        self.assertSnapshot(self.repo)
        self.assertSnapshot(self.sandbox.home)
        self.assertSnapshot(str(self.build_once(lambda sandbox: None)))
