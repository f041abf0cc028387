"""Each sandbox gets the rules that fit the machine as it is now."""

import os
import shutil
import signal
import threading

from skyreach_testkit import Isolation
from tests.process.running import IsolationCase
from tests.support import needs_landlock, program, sh


def rulesets_open():
    return sum("landlock" in os.path.realpath(f"/proc/self/fd/{fd}") for fd in os.listdir("/proc/self/fd"))


@needs_landlock
class BetweenSandboxes(IsolationCase):
    def test_a_readable_folder_is_moved_to_a_denied_place_or_into_one(self):
        self.assertReads(yes=["keys/id", "settings/token"], no=[".config/a"])
        (self.home / "settings").rename(self.home / ".config/settings")
        self.assertReads(yes=["keys/id"], no=[".config/settings/token"])
        (self.home / "keys").rename(self.home / ".ssh")
        self.assertReads(no=[".ssh/id"])

    def test_an_exception_is_moved_aside_and_made_again(self):
        policy = Isolation(allow_read=["~/.config/app"])
        self.assertReads(yes=[".config/app/a"], isolation=policy)
        (self.home / ".config/app").rename(self.home / ".config/old")
        self.assertReads(yes=[".config/app/a"], no=[".config/old/a"], isolation=policy)

    def test_a_denied_place_becomes_a_link_and_a_link_behind_that_is_changed(self):
        self.assertReads(yes=["vault/one/key", "vault/two/key"])
        (self.home / ".aws").symlink_to("vault/current")
        for denied, readable in (("one", "two"), ("two", "one")):
            (self.home / "vault/current").unlink(missing_ok=True)
            (self.home / "vault/current").symlink_to(denied)
            self.assertReads(yes=[f"vault/{readable}/key"], no=[f"vault/{denied}/key"])

    def test_credentials_appear(self):
        self.machine_has(CARGO_HOME=None)
        self.assertReads(yes=[".cargo/config.toml"])
        self.assertReads(yes=[".cargo/config.toml"], no=[".cargo/credentials.toml"])

    def test_a_readable_folder_is_new_or_made_again(self):
        for _ in range(3):
            self.assertReads(yes=["notes/a"])
            shutil.rmtree(self.home / "notes")

    def test_what_one_sandbox_opened_is_closed_to_the_next_and_stays_open_to_itself(self):
        first = self.assertReads(yes=[".ssh/id"], isolation=Isolation(allow_read=["~/.ssh"]))
        self.assertReads(no=[".ssh/id"])
        self.assertReads(first, yes=[".ssh/id"])
        tool = self.write(self.home / ".local/opt/tool/bin/tool", "#!/bin/sh\n")
        self.sandbox().run([tool], check=True)
        self.assertRefused(self.sandbox(), 'cat "$1"', tool)

    def test_rules_close_with_their_sandbox(self):
        before = rulesets_open()
        with self.new_sandbox() as box:
            box.spawn(["cat"])
        self.assertEqual(rulesets_open(), before)

    def test_the_test_has_closed_the_kits_descriptors(self):
        self.write(self.home / ".ssh/id", "key")
        self.assertScriptPasses(program("isolation/closes_descriptors.py"))


@needs_landlock
class Nesting(IsolationCase):
    def test_isolated_suites_nest_eight_deep(self):
        script = self.write("nests.py", program("isolation/nests.py"))
        done = self.python(script, env={"COVERAGE_PROCESS_CONFIG": ""})
        free, _, depth = done.stdout.partition(" layers were free\n")
        # These tests may themselves run under some of the 16 layers.
        self.assertEqual(depth, f"{int(free) // 2} deep\n", done.stderr)


@needs_landlock
class CommandsAtOnce(IsolationCase):
    WAITS = "echo $$ > new; mv new pid; until [ -e done ]; do sleep 0.01; done"

    def test_one_from_another_thread_can_look_into_the_first(self):
        box = self.sandbox()
        box.run(["true"])
        first = threading.Thread(target=sh, args=[box, self.WAITS])
        first.start()
        self.addCleanup(first.join)
        self.wait_until((box.path / "pid").exists)
        box.assert_exit(sh(box, "trap 'touch done' EXIT; readlink /proc/$(cat pid)/exe"))

    def test_one_from_a_signals_handler_runs_and_is_isolated(self):
        box = self.sandbox(isolation=Isolation(allow_signals=True), timeout=20)

        def handle(*_):
            self.assertRefused(box, 'touch done "$1/stray"', self.project)

        self.addCleanup(signal.signal, signal.SIGUSR1, signal.signal(signal.SIGUSR1, handle))
        box.assert_exit(sh(box, f"kill -USR1 {os.getpid()}; {self.WAITS}"))
