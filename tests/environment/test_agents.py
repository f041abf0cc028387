"""Commands get agents and servers of their own, and never the user's."""

import os

from tests.environment.test_environment import EnvironmentCase
from tests.support import PRIVATE, can_mount, needs_program, sh

# The "user's" agent is one that this script starts, with a fake home and a /run that only it can see.
WITH_AN_AGENT = """
import subprocess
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
"""
WITH_A_BUS = """
import subprocess
subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
os.makedirs("/run/user/0/bus")
del os.environ["DBUS_SESSION_BUS_ADDRESS"]
with Sandbox() as box:
    box.run(["sh", "-c", 'test "$DBUS_SESSION_BUS_ADDRESS" = "unix:path=$XDG_RUNTIME_DIR/bus"'], check=True)
print("done")
"""


@needs_program("gpg", "gpg-connect-agent")
class Gpg(EnvironmentCase):
    @can_mount
    def test_the_users_agent_and_keys_are_untouched_with_a_short_path(self):
        self.machine_has(GNUPGHOME=None)
        self.assertScriptPasses(f"BASE = '{self.scratch}/b'" + WITH_AN_AGENT, *PRIVATE)

    @can_mount
    def test_connecting_works_as_a_first_command_or_a_child_of_one_with_any_path(self):
        code = """
import subprocess
subprocess.run(["mount", "-t", "tmpfs", "none", "/run"], check=True)
words = ["gpg-connect-agent", "getinfo version", "/bye"]
for title, start, env in (("t", [], {}), ("long " * 30, ["env"], {}), ("long " * 30, [], {"HOME": "{repo}"})):
    with Sandbox(title, env=env) as box:
        assert box.run([*start, *words], check=True).stdout.endswith("OK\\n")
        assert ((box.path if env else box.home) / ".gnupg").stat().st_mode & 0o777 == 0o700
print("done")
"""
        self.assertScriptPasses(code, *PRIVATE)

    def test_the_program_that_path_leads_to_runs_with_its_arguments_also_in_a_nested_suite(self):
        fake = self.write("fakes/gpg-connect-agent", '#!/bin/sh\necho "$1"')
        box = self.sandbox(env={"PATH": f"{fake.parent}:{os.defpath}"})
        path = sh(box, 'printf %s "$PATH"').stdout
        for env in ({}, {"PATH": path}):
            box.assert_exit(box.run(["gpg-connect-agent", "a  *"], env=env), stdout="a  *\n")
        without = self.sandbox(aliases={"gpg-connect-agent": None})
        without.assert_exit(sh(without, "command -v gpg-connect-agent || echo none"), stdout="none\n")

    def test_other_programs_meet_no_folder_of_gpgs(self):
        box = self.sandbox()
        with box.assert_unchanged():
            box.assert_exit(sh(box, "ls -A ~"), stdout=".cache\n.config\n.local\n")


class Relatives(EnvironmentCase):
    def test_variables_that_lead_to_the_users_servers_go(self):
        names = {"EMACS_SOCKET_NAME", "NVIM", "WATCHMAN_SOCK", "ZELLIJ", "KITTY_LISTEN_ON", "SSH_AUTH_SOCK"}
        self.machine_has(dict.fromkeys(names, "/nowhere"))
        self.assertEqual(self.seen().keys() & names, set())

    def test_deleting_the_developers_setting_does_not_lead_to_the_default_server(self):
        names = {"GNUPGHOME", "TMUX_TMPDIR", "SCREENDIR"}
        self.machine_has(dict.fromkeys(names, "/nowhere"))
        box = self.sandbox()
        usual = {name: self.seen(box)[name] for name in names}
        self.assertNotIn("/nowhere", usual.values())
        copy = {name: value for name, value in os.environ.items() if name not in names}
        self.assertLessEqual(usual.items(), self.seen(box, env=copy).items())
        for name in names:
            del os.environ[name]
        self.assertLessEqual(usual.items(), self.seen(box).items())

    @can_mount
    def test_d_bus_gets_an_address_where_the_user_has_a_bus(self):
        self.machine_has(DBUS_SESSION_BUS_ADDRESS="unix:path=/nowhere")
        self.assertScriptPasses(WITH_A_BUS, *PRIVATE)

    @needs_program("screen")
    def test_screen_keeps_its_sessions_in_the_sandbox(self):
        self.machine_has(SCREENDIR=self.home / "screen")
        box = self.sandbox("a long name for a test " * 5)
        process = box.spawn(["screen", "-S", "mine", "sh", "-c", "echo ready; sleep 100"], tty=True)
        process.expect_screen("ready")
        self.assertRegex(sh(box, 'ls "$SCREENDIR"').stdout, r"\A\d+\.mine\n\Z")
        self.assertFalse((self.home / "screen").exists())
