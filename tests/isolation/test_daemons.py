"""Isolation finds a daemon that has left its session and its environment, and never claims a stranger."""

import errno
import io
import os
import subprocess
import sys
import unittest
from unittest import mock

from skyreach_testkit import Isolation
from skyreach_testkit.isolation import confinement, landlock, policy
from skyreach_testkit.sandbox import session_of
from skyreach_testkit.system import procfs
from tests.process.running import BARE_PYTHON, ProcessCase
from tests.support import COVERAGE_FOLDERS, NOBODY, PYTHON, needs_landlock, needs_program, program, sh


def hiding(name):
    """Shell code that leaves a daemon, whose id is in <name>.pid."""
    daemon = f"setsid env -i PATH=$PATH sh -c 'echo $$ > {name}.pid; exec sleep 100'"
    return f"{daemon} & until [ -s {name}.pid ]; do sleep 0.01; done"


@needs_landlock
@needs_program("setsid")
class DaemonCase(ProcessCase):
    def setUp(self):
        super().setUp()
        # Should the kit ever claim a stranger, these tests must note that, and not deliver the signal.
        self.daemons = {}
        self.strangers_signalled = []
        self.addCleanup(self.assertEqual, self.strangers_signalled, [])
        self.real_kill = os.kill
        self.enter(mock.patch("os.kill", self.kill_only_daemons))

    def kill_only_daemons(self, pid, number):
        if pid in self.daemons.values():
            self.real_kill(pid, number)
        else:
            self.strangers_signalled.append(pid)

    def hide(self, sandbox, name, script=None, *args):
        sh(sandbox, script or hiding(name), *args, check=True)
        self.daemons[name] = self.pids(sandbox.path)[name]
        found = {name: self.daemons[name]}
        self.assertRunning(found)
        return found

    def own_child(self, **options):
        """It ends when its input does, at the end of the test."""
        return self.enter(subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={}, **options))


class Found(DaemonCase):
    @needs_program("redis-server", "redis-cli")
    def test_redis_serves_later_commands_and_ends_with_a_passing_test(self):
        start = """
            redis-server --daemonize yes --port 0 --unixsocket "$TMPDIR/s" --pidfile redis.pid --save ''
            until [ -s redis.pid ] && [ -S "$TMPDIR/s" ]; do sleep 0.01; done
        """
        with self.new_sandbox() as sandbox:
            redis = self.hide(sandbox, "redis", start)
            self.assertEqual(sh(sandbox, 'redis-cli -s "$TMPDIR/s" ping').stdout, "PONG\n")
        self.assertEnded(redis)
        self.assertEqual(self.kept(), [])

    def test_one_that_ignores_sigterm_is_ended_and_named(self):
        report = self.report_of_failure(lambda box: self.hide(box, "deaf", f"trap '' TERM; {hiding('deaf')}"))
        self.assertEnded(self.daemons)
        self.assertRegex(report, rf"\[ended process {self.daemons['deaf']}: .*sleep")

    def test_one_whose_main_thread_has_exited(self):
        code = "import ctypes, threading as t; t.Timer(100, int).start(); ctypes.CDLL(None).pthread_exit(0)"
        start = """
            setsid env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$@" & echo $! > threads.pid
            until grep -q ') Z ' /proc/$!/stat; do sleep 0.01; done
        """
        with self.new_sandbox() as sandbox:
            sh(sandbox, start, *BARE_PYTHON, "-c", code, check=True)
            self.daemons.update(self.pids(sandbox.path))
        status = procfs.status(self.daemons["threads"])
        self.assertFalse(status and status.alive)

    def test_those_of_every_generation_of_rules(self):
        def hide_under_new_rules(name):
            # A path of the policy that has appeared needs new rules.
            self.hide(sandbox, name, f'cat "$1" && {{ {hiding(name)}; }}', self.write(self.home / name, ""))

        with self.new_sandbox(isolation=Isolation(allow_read=["~/first", "~/second", "~/third"])) as sandbox:
            hide_under_new_rules("first")
            hide_under_new_rules("second")
            under_old_rules = sandbox.spawn(["sh", "-c", f"read x; {hiding('late')}"])
            hide_under_new_rules("third")
            under_old_rules.send_line("go")
            under_old_rules.wait()
            self.daemons.update(self.pids(sandbox.path))
        self.assertEqual(len(self.daemons), 4)
        self.assertEnded(self.daemons)

    def test_the_child_of_one_that_forks_and_exits_during_the_search(self):
        start = """
            mkfifo go
            setsid env -i PATH=$PATH sh -c 'echo $$ > parent.pid; read x < go; eval "$0"' "$1" &
            until [ -s parent.pid ]; do sleep 0.01; done
        """

        def fork_first(*args, real=confinement._Domain._suspects):
            if "heir" not in self.daemons:
                (sandbox.path / "go").write_text("\n")
                self.wait_until(lambda: not confinement.procfs.is_alive(parent))
                self.daemons.update(self.pids(sandbox.path))
            return real(*args)

        with mock.patch.object(confinement._Domain, "_suspects", fork_first), self.new_sandbox() as sandbox:
            parent = procfs.status(self.hide(sandbox, "parent", start, hiding("heir"))["parent"]).key
        self.assertEqual(set(self.daemons), {"parent", "heir"})
        self.assertEnded(self.daemons)

    def test_although_the_test_has_mocked_popen(self):
        patch = mock.patch("subprocess.Popen")
        self.addCleanup(patch.stop)
        with self.new_sandbox() as sandbox:
            self.hide(sandbox, "daemon")
            popen = patch.start()
        self.assertEnded(self.daemons)
        popen.assert_not_called()


class Spared(DaemonCase):
    def test_another_sandboxs_daemon_and_the_tests_own_children(self):
        with self.new_sandbox("same") as staying:
            with self.new_sandbox("same") as leaving:
                leaving.run(["true"])
                stayed = self.hide(staying, "stays")
                left = self.hide(leaving, "leaves")
                children = [self.own_child(cwd=leaving.path, start_new_session=own) for own in (False, True)]
            self.assertEnded(left)
            self.assertRunning(stayed)
        self.assertEnded(stayed)
        self.assertEqual([child.poll() for child in children], [None, None])

    def test_age_is_not_what_keeps_the_machine_and_this_process_from_being_claimed(self):
        with mock.patch.object(procfs, "now", return_value=0), self.new_sandbox() as sandbox:
            self.hide(sandbox, "daemon")
            everyone = [status.key for status in procfs.living().values()]
            claimed = session_of(sandbox).launcher().runner.confinement.confined(everyone)
        self.assertEqual([key.pid for key in claimed], [self.daemons["daemon"]])

    def test_a_process_that_is_older_than_the_sandbox_is_not_read_again(self):
        older = procfs.status(self.own_child().pid).key
        self.wait_until(lambda: procfs.now() > older.started)
        self.own_child()
        procfs.living()  # A sandbox makes such a listing only now and then, as on a busy machine.
        self.enter(mock.patch.object(procfs, "_MOST_IDS", 0))
        with mock.patch.object(procfs, "read", wraps=procfs.read) as read, self.new_sandbox() as box:
            box.run(["true"])
        self.assertNotIn(older.pid, [call.args[0] for call in read.call_args_list])

    def check_nothing_is_claimed(self, **settings):
        with self.new_sandbox(**settings) as sandbox:
            daemon = self.hide(sandbox, "daemon")
            child = self.own_child()
        self.assertRunning({**daemon, "child": child.pid})

    def test_everything_without_isolation(self):
        self.check_nothing_is_claimed(isolation=None)

    def test_everything_if_the_restriction_was_refused(self):
        self.enter(mock.patch.object(sys, "__stderr__", io.StringIO()))
        self.enter(mock.patch.object(policy, "_announced", set()))
        refusal = OSError(errno.E2BIG, "too many layers")
        self.enter(mock.patch.object(landlock.Ruleset, "restrict_this_thread", side_effect=refusal))
        with mock.patch.object(confinement, "REAL_POPEN") as outsider:
            self.check_nothing_is_claimed()
        outsider.assert_not_called()

    def test_everything_if_the_restriction_was_accepted_but_does_nothing(self):
        self.enter(mock.patch.object(landlock.Ruleset, "restrict_this_thread"))
        self.check_nothing_is_claimed()

    def test_everything_if_the_outsider_is_closed_to_the_test_too(self):
        self.enter(mock.patch.object(landlock.Ruleset, "restrict_this_thread"))
        code = "import ctypes; ctypes.CDLL(None).prctl(15, b'closed'); print(flush=True); input()"
        self.enter(mock.patch.object(confinement, "_OUTSIDER", (*BARE_PYTHON, "-c", code)))

        def may_inspect(pid, real=procfs.may_inspect):
            return False if procfs.read(pid, "comm") == b"closed\n" else real(pid)

        self.enter(mock.patch.object(procfs, "may_inspect", may_inspect))
        self.check_nothing_is_claimed()

    def test_everything_if_no_outsider_can_be_started(self):
        self.enter(mock.patch.object(confinement, "_OUTSIDER", [self.project / "missing"]))
        self.check_nothing_is_claimed()
        self.assertEqual(self.kept(), [])


INNER = program("isolation/survivors.py", DAEMON=hiding("daemon"))


class InAnotherProcess(DaemonCase):
    def test_a_nested_suite_ends_only_its_own_and_the_outer_sandbox_ends_the_rest(self):
        script = INNER + (
            "survivors('.')\n"
            "with mock.patch.object(Ruleset, 'restrict_this_thread'):\n"
            "    Path('missed.pid').write_text(str(survivors('.')))\n"
        )
        env = {"PYTHONPATH": self.environment()["PYTHONPATH"], "TEST_REPO_BASE": "{repo}/b"}
        isolation = Isolation(allow_write=COVERAGE_FOLDERS, allow_read=[env["PYTHONPATH"]])
        with self.new_sandbox(isolation=isolation) as outer:
            self.hide(outer, "outer")
            done = outer.run([PYTHON, self.write("inner.py", script)], env=env, check=True)
            self.daemons.update(self.pids(outer.path))
            self.assertEqual(done.stdout, "daemon: False child: True\ndaemon: True child: True\n")
            self.assertRunning(self.daemons)
        self.assertEnded(self.daemons)

    @unittest.skipIf(os.geteuid(), "the other tests already run as an ordinary user")
    def test_as_root_and_as_an_ordinary_user(self):
        # The first round also loads the modules, which may be closed to the other user.
        script = INNER + (
            "survivors('.')\n"
            f"subprocess.run(['chown', '-hR', '{NOBODY}', '..'], check=True)\n"
            f"os.setgroups([]); os.setgid({NOBODY}); os.setuid({NOBODY})\n"
            "survivors('.')\n"
        )
        done = self.python(self.write("inner.py", script), env={"COVERAGE_PROCESS_CONFIG": ""})
        self.assertEqual(done.stdout, "daemon: False child: True\n" * 2, done.stderr)
