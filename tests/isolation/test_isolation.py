import gc
import os
import shutil
import socket
import threading
import time
import uuid
from pathlib import Path
from unittest import mock

from skyreach_testkit import DEFAULT_DENY_READ, Contains, Isolation, run_scribe
from skyreach_testkit.process.streams import Streams
from tests.process.running import BARE_PYTHON, IsolationCase
from tests.support import needs_landlock, program, sh

ASKS_TWICE = ["sh", "-c", "printf '> '; read first; printf '> '; read second"]
SECRETS = [
    *(".ssh/id", ".aws/credentials", ".gnupg/key", ".config/gh/hosts.yml", ".local/share/keyring"),
    *(".password-store/bank.gpg", ".kube/config", ".netrc"),
]


@needs_landlock
class Writing(IsolationCase):
    def test_only_the_repo_its_home_and_its_temp_folder_are_writable(self):
        sandbox, other = self.sandbox(), self.sandbox()
        sh(sandbox, 'touch a "$HOME/b" "$TMPDIR/c"', check=True)
        companion = sandbox.home.parent
        for folder in (self.project, self.home, self.tmp, other.path, other.home, self.base, companion):
            with self.subTest(folder):
                self.assertRefused(sandbox, 'echo x > "$1/new"', folder)
                self.assertFalse((folder / "new").exists())

    def test_the_systems_temp_folder_is_not_writable(self):
        path = Path("/tmp", uuid.uuid4().hex)
        self.addCleanup(path.unlink, missing_ok=True)
        self.assertRefused(self.sandbox(), 'touch "$1"', path)

    def test_no_kind_of_change_reaches_the_project(self):
        sandbox, work = self.sandbox(), self.write("src/work.txt", "precious")
        (work.parent / "empty").mkdir()
        for script in [
            *('echo x >> "$1"', 'rm -f "$1"', 'mv "$1" .', 'mv "$1" "$1.old"', 'touch mine; mv -f mine "$1"'),
            *('mkdir "$1.d"', 'rmdir "${1%/*}/empty"', 'mkfifo "$1.fifo"', 'ln -s x "$1.link"'),
            *('ln -s "$1" link; echo x > link', 'ln "$1" hard; echo x > "$1"', '(: > "$1") & wait'),
            '"$2" -I -S -c "import os, sys; os.truncate(sys.argv[1], 0)" "$1"',
            "echo x > ../../../src/work.txt",
        ]:
            with self.subTest(script):
                self.assertRefused(sandbox, script, work, BARE_PYTHON[0])
                self.assertEqual(work.read_text(), "precious")
                self.assertEqual(sorted(os.listdir(work.parent)), ["empty", "work.txt"])
                self.assertEqual(work.stat().st_nlink, 1)

    def test_spawned_programs_are_restricted_too(self):
        sandbox = self.sandbox()
        for tty in (False, True):
            with self.subTest(tty=tty), sandbox.spawn(["touch", self.project / "new"], tty=tty) as process:
                process.expect("Permission denied")
                self.assertEqual(process.wait().exit_code, 1)

    def test_every_ordinary_operation_works_inside(self):
        code = program("isolation/every_kind_of_file.py")
        result = self.sandbox().run([*BARE_PYTHON, "-c", code])
        self.assertEqual((result.exit_code, result.stderr), (0, ""))

    def test_allow_write_takes_folders_files_and_links_relative_to_the_project_or_the_real_home(self):
        paths = [
            self.write(path, "") for path in ("build/a", "one.log", self.home / ".config/app/a", "real/a")
        ]
        (self.project / "link").symlink_to("real")
        os.chdir(self.tmp)
        sandbox = self.sandbox(isolation=Isolation(allow_write=["build", "one.log", "~/.config/app", "link"]))
        for path in paths:
            with self.subTest(path):
                self.assertEqual(sh(sandbox, 'echo x > "$1"; cat "$1"', path).stdout, "x\n")
        self.assertRefused(sandbox, 'touch "$1/two.log"', self.project)

    def test_allow_write_of_a_missing_path_is_an_error_until_it_exists(self):
        sandbox = self.sandbox(isolation=Isolation(allow_write=["build"]))
        for _ in range(2):
            with self.assertRaisesRegex(FileNotFoundError, "app/build doesn't exist.*allow_write"):
                sandbox.run(["true"])
        (self.project / "build").mkdir()
        sandbox.run(["touch", self.project / "build/a"], check=True)

    def test_a_folder_that_the_test_makes_again_is_still_writable(self):
        (self.project / "build").mkdir()
        sandbox = self.sandbox(isolation=Isolation(allow_write=["build"], deny_read=[]))
        sandbox.run(["true"])
        for folder in (self.project / "build", sandbox.path, sandbox.home):
            with self.subTest(folder):
                shutil.rmtree(folder)
                folder.mkdir()
                self.assertEqual(sandbox.run(["touch", folder / "a"]).stderr, "")


@needs_landlock
class Reading(IsolationCase):
    def test_the_default_hides_the_secrets_and_nothing_else(self):
        self.assertEqual(set(DEFAULT_DENY_READ), {f"~/{path.partition('/')[0]}" for path in SECRETS})
        self.assertReads(yes=["notes.txt", ".sshrc", ".cache/a", "../app/a", "../tmp/a"], no=SECRETS)

    def test_links_do_not_lead_around_it(self):
        self.write(self.home / ".ssh/id", "")
        (self.home / "dotfiles/aws").mkdir(parents=True)
        (self.home / ".aws").symlink_to("dotfiles/aws")
        (self.home / "shortcut").symlink_to(".ssh")
        self.assertReads(yes=["dotfiles/vimrc"], no=["shortcut/id", ".aws/key", "dotfiles/aws/key"])

    def test_the_more_specific_path_wins(self):
        policy = Isolation(deny_read=["~/a", "~/a/b/c", ".env"], allow_read=["~/a/b", "~/a/b/c/d"])
        self.assertReads(
            yes=["a/b/f", "a/b/c/d", ".ssh/id", "../app/src/a"],
            no=["a/f", "a/bb/f", "a/b/c/f", "../app/.env"],
            isolation=policy,
        )

    def test_denying_the_root_leaves_the_system_the_toolchain_the_project_the_sandbox_and_exceptions(self):
        policy = Isolation(deny_read=["/"], allow_read=["~/data"])
        sandbox = self.assertReads(
            yes=["data/a", "../app/a"], no=["notes.txt", ".ssh/id", "../tmp/a"], isolation=policy
        )
        script = (
            'for f in a "$HOME/a" "$TMPDIR/a"; do echo x > "$f"; cat "$f"; done; cat /etc/passwd >/dev/null'
        )
        self.assertEqual(sh(sandbox, script, check=True).stdout, "x\nx\nx\n")
        sandbox.run([*BARE_PYTHON, "-c", "import json, decimal"], check=True)

    def test_a_project_and_a_base_inside_a_denied_folder_stay_readable(self):
        project = self.home / ".local/src/app"
        os.environ["TEST_REPO_BASE"] = str(self.home / ".config/base")
        sandbox = self.assertReads(yes=[".local/src/app/a"], no=[".local/src/b"], project_root=project)
        self.assertEqual(sh(sandbox, "echo x > a; cat a").stdout, "x\n")

    def test_a_project_that_is_the_home_does_not_open_its_secrets(self):
        self.assertReads(yes=["notes.txt"], no=SECRETS, project_root=self.home)

    def test_files_that_appear_between_commands_follow_the_policy(self):
        (self.home / ".config").mkdir()
        sandbox = self.sandbox(isolation=Isolation(allow_read=["~/.config/app"]))
        running = sandbox.spawn(["cat"])
        self.assertReads(sandbox, yes=[".config/app/settings"], no=[".config/other"])
        self.assertReads(sandbox, no=["late.txt", ".ssh/id"])
        running.send_line("still here")
        running.expect("still here")
        running.close_stdin()
        running.wait()
        self.assertReads(sandbox, yes=["late.txt"], no=[".ssh/id"])

    def test_an_unrelated_new_file_does_not_stop_a_command_from_looking_into_an_earlier_one(self):
        sandbox = self.sandbox()
        running = sandbox.spawn(["cat"])
        self.write(self.home / "history", "")
        sandbox.run(["readlink", f"/proc/{running.pid}/exe"], check=True)

    def test_a_folder_that_can_be_entered_but_not_listed_does_not_hide_the_project(self):
        file = self.write("a", "text")
        self.sandbox().run(["true"])  # Loads what the next block needs.
        with self.as_ordinary_user():
            self.scratch.chmod(0o311)
            try:
                with self.new_sandbox() as sandbox:
                    self.assertEqual(sandbox.run(["cat", file]).stdout, "text")
            finally:
                self.scratch.chmod(0o700)

    def test_agents_sockets_leave_the_environment(self):
        names = {"SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS"}
        self.machine_has(dict.fromkeys(names, "/nowhere"))
        lines = self.sandbox().run(["env"], check=True).stdout.splitlines()
        self.assertEqual([line for line in lines if line.endswith("=/nowhere")], [])


@needs_landlock
class Network(IsolationCase):
    def test_tcp_is_open_unless_it_is_refused(self):
        server = self.enter(socket.create_server(("127.0.0.1", 0)))
        usual, refusing = self.sandbox(), self.sandbox(isolation=Isolation(allow_tcp=False))
        for action in (f"connect({server.getsockname()})", "bind(('127.0.0.1', 0))"):
            with self.subTest(action):
                command = [*BARE_PYTHON, "-c", f"import socket; socket.socket().{action}"]
                refusing.assert_exit(refusing.run(command), 1, stderr=Contains("PermissionError"))
                self.assertEqual(usual.run(command).exit_code, 0)
        socket.create_connection(server.getsockname()).close()


@needs_landlock
class TheTestsOwnProcess(IsolationCase):
    def test_it_and_its_other_children_stay_free(self):
        secret = self.write(self.home / ".ssh/id", "key")
        self.assertRefused(self.sandbox(), 'cat "$1"', secret)
        self.assertEqual(self.write("copy", secret.read_text()).read_text(), "key")
        self.assertEqual(self.bystander(["cp", secret, self.project / "another"]).wait(), 0)

    def test_different_policies_run_side_by_side(self):
        folders = [self.write(f"{name}/keep", "").parent for name in "ab"]
        policies = {"a": Isolation(allow_write=["a"]), "b": Isolation(allow_write=["b"]), "free": None}
        together = threading.Barrier(len(policies), timeout=60)

        def work(name):
            with self.new_sandbox(name, isolation=policies[name]) as sandbox:
                for folder in folders * 3:
                    together.wait()
                    sandbox.assert_exit(
                        sandbox.run(["touch", folder / name]), 0 if name in (folder.name, "free") else 1
                    )

        threads = [threading.Thread(target=work, args=[name]) for name in policies]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual(
            [sorted(os.listdir(folder)) for folder in folders], [["a", "free", "keep"], ["b", "free", "keep"]]
        )

    def test_its_finalizers_never_run_on_a_restricted_thread(self):
        threads, wanted = [], [True]

        class Garbage:
            """Each leaves another behind, so every collection runs a finalizer."""

            def __init__(self):
                self.cycle = self

            def __del__(self):
                threads.append(threading.current_thread().name)
                if wanted:
                    Garbage()

        self.addCleanup(gc.collect)
        self.addCleanup(wanted.clear)
        self.addCleanup(gc.set_threshold, *gc.get_threshold())
        gc.collect()
        gc.set_threshold(1, 1, 1_000_000)
        gc.callbacks.append(note := lambda *_: threads.append(threading.current_thread().name))
        self.addCleanup(gc.callbacks.remove, note)
        Garbage()
        with self.new_sandbox() as sandbox:
            for _ in range(5):
                sandbox.run(["true"])
                sandbox.spawn(["true"]).wait()
                run_scribe([], repo=sandbox.path, entry=ASKS_TWICE, prompt="> ", check=True)
        self.assertIn(threading.current_thread().name, threads)
        self.assertEqual(threads.count("skyreach-worker"), 0)

    def test_the_collector_stays_paused_while_a_slow_worker_reports_the_exit(self):
        enabled = []

        def slow_wake(streams, wake=Streams.wake):
            wake(streams)
            time.sleep(0.05)
            enabled.append(gc.isenabled())

        with mock.patch.object(Streams, "wake", slow_wake):
            self.sandbox().run(["true"])
        self.wait_until(lambda: enabled)
        self.assertFalse(enabled[0])

    def test_garbage_is_collected_while_run_waits_unless_the_test_turned_that_off(self):
        def litter(patience):
            collected = threading.Event()
            threads = []

            class Garbage:
                def __del__(self):
                    threads.append(threading.current_thread().name)
                    collected.set()

            def serve(_):
                for _ in range(20_000):
                    garbage = Garbage()
                    garbage.cycle = garbage
                collected.wait(patience)
                seen.extend(threads)

            seen = []
            sandbox = self.sandbox()
            sandbox.stub("server").on(handler=serve)
            sandbox.run(["server"], check=True)
            return set(seen)

        self.assertEqual(litter(patience=10), {threading.current_thread().name})
        self.addCleanup(gc.enable)
        gc.disable()
        self.assertEqual(litter(patience=0.1), set())

    def test_the_collector_is_left_as_it_was_found(self):
        sandbox = self.sandbox()
        self.addCleanup(gc.enable)
        for switch, enabled in [(gc.disable, False), (gc.enable, True)]:
            switch()
            sandbox.run(["true"])
            sandbox.spawn(["cat"])
            self.assertEqual(gc.isenabled(), enabled)


@needs_landlock
class WhenTheTestSetsHome(IsolationCase):
    def test_the_machines_home_stays_closed_though_the_suite_moved_it_first(self):
        key = self.write(self.home / ".ssh/id", "key")
        module = self.write(self.home / ".local/lib/python3.12/site-packages/tool.py", "")
        self.assertScriptPasses(
            program("isolation/moved_home.py", HOME=str(self.tmp), MODULE=str(module), KEY=str(key))
        )

    def test_the_real_home_stays_closed_and_the_new_one_open(self):
        key = self.write(self.home / ".ssh/id", "key")
        sandbox = self.sandbox()
        sandbox.write("~/.config/own", "mine")
        os.environ["HOME"] = str(sandbox.home)
        self.assertRefused(sandbox, 'cat "$1"', key)
        self.assertEqual(sh(sandbox, "cat ~/.config/own", check=True).stdout, "mine")
