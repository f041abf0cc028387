"""Commands get agents and servers of their own, and never the user's."""

import os

from tests.environment.test_environment import EnvironmentCase
from tests.support import PRIVATE, can_mount, needs_program, program, sh

# The "user's" agent is one that this script starts, with a fake home and a /run that only it can see.
WITH_A_BUS = program("environment/with_a_bus.py")


@needs_program("gpg", "gpg-connect-agent")
class Gpg(EnvironmentCase):
    @can_mount
    def test_the_users_agent_and_keys_are_untouched_with_a_short_path(self):
        self.machine_has(GNUPGHOME=None)
        self.assertScriptPasses(program("environment/with_an_agent.py", BASE=f"{self.scratch}/b"), *PRIVATE)

    @can_mount
    def test_connecting_works_as_a_first_command_or_a_child_of_one_with_any_path(self):
        code = program("environment/agent_without_run_folder.py")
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
            box.assert_exit(sh(box, "ls -A ~"), stdout="")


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
