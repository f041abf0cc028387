import os

from skyreach_testkit import Sandbox

with Sandbox(isolation=None) as box:
    box.assert_exit(box.run(["npm", "config", "get", "init-license"]), stdout="ISC\n")
    box.assert_exit(box.run(["npm", "config", "set", "init-license", "CHANGED"]))
    assert "CHANGED" in (box.home / ".npmrc").read_text()
    assert "npm_config_userconfig" in os.environ
    print("done")
