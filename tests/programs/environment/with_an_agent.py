import os
import subprocess

from skyreach_testkit import Isolation, Sandbox

BASE = ...
subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
os.makedirs("/run/user/0", 0o700)
os.mkdir(os.path.expanduser("~/.gnupg"), 0o700)
ASK = ["gpg-connect-agent", "getinfo pid", "/bye"]
MAKE_KEY = ["gpg", "--batch", "--passphrase=", "--quick-gen-key", "a@example.invalid", "ed25519"]


def users_agent():
    return subprocess.run(ASK, capture_output=True, text=True, check=True).stdout


before = users_agent()
try:
    assert os.path.exists("/run/user/0/gnupg/S.gpg-agent")
    envs = ({}, {"HOME": "{repo}"}, {"GNUPGHOME": "{home}/.gnupg"}, dict(os.environ))
    for env, isolation in [({}, Isolation()), *((env, None) for env in envs)]:
        with Sandbox("t", suite="s", base=BASE, isolation=isolation, env=env) as box:
            own = box.run(ASK, check=True).stdout
            assert own.startswith("D ") and own != before, env
            box.run(MAKE_KEY, check=True)
            box.run(["gpgconf", "--kill", "gpg-agent"], check=True)
        assert users_agent() == before, env
        assert not os.listdir(os.path.expanduser("~/.gnupg/private-keys-v1.d")), env
finally:
    subprocess.run(["gpgconf", "--kill", "gpg-agent"])
print("done")
