import subprocess

from skyreach_testkit import Sandbox

subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
words = ["gpg-connect-agent", "getinfo version", "/bye"]
for title, start, env in (("t", [], {}), ("long " * 30, ["env"], {}), ("long " * 30, [], {"HOME": "{repo}"})):
    with Sandbox(title, env=env) as box:
        assert box.run([*start, *words], check=True).stdout.endswith("OK\n")
        assert ((box.path if env else box.home) / ".gnupg").stat().st_mode & 0o777 == 0o700
print("done")
