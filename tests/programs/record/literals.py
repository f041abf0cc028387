import os

import skyreach_testkit

os.environ.update(AWS_ACCESS_KEY_ID="testing", DB="postgres://me:swordfish@db")


class Aws(skyreach_testkit.SandboxTestCase):
    def test(self):
        self.assertSnapshot(self.run_command(["echo", "now testing with swordfish"]))
        self.run_command(["printenv", "GH_TOKEN"], env={"GH_TOKEN": "made-up-token"})
        self.fail()
