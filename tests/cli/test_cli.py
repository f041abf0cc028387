import fcntl
import os
import signal
import subprocess

from skyreach_testkit import __version__
from tests.cli.harness import KIT, SENTINEL, CommandCase, kit_without
from tests.support import PYTHON, needs_landlock, needs_module, needs_program, skip_unless


class Usage(CommandCase):
    def test_help_and_version(self):
        self.assertEqual(self.kit("--version").stdout, f"skyreach-testkit {__version__}\n")
        overview = self.kit_here("--help").stdout
        for name in ("list", "show", "shell", "clean", "doctor"):
            self.assertIn(f"    {name} ", overview)
            self.assertIn("--base", self.kit_here(name, "--help").stdout)

    def test_a_command_that_only_reads_does_not_load_what_runs_tests(self):
        script = "import sys; from skyreach_testkit.cli import main; main(sys.argv[1:]); print(*sys.modules)"
        self.keep()
        for command in ("list", "show"):
            loaded = self.python("-c", script, command).stdout.split()
            self.assertIn("skyreach_testkit.record.format", loaded)
            self.assertNotIn("skyreach_testkit.sandbox", loaded)

    def test_bad_usage_is_status_2(self):
        for args in ([], ["scrub"]):
            self.assertIn("usage:", self.kit(*args, status=2).stderr)


class Endings(CommandCase):
    def run_into(self, stdout, *args):
        env = self.environment(PYTHONUNBUFFERED="")
        done = subprocess.run([*KIT, *args], stdout=stdout, stderr=subprocess.PIPE, cwd=self.project, env=env)
        return done.returncode, done.stderr.decode()

    def test_a_closed_pipe_ends_it_quietly(self):
        self.keep("broken", "seq", "5000")
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for word in ("list", "show", "doctor", "clean", "--help"):
            with self.subTest(word):
                self.assertEqual(self.run_into(writer, word), (1, ""))

    @skip_unless(os.path.exists("/dev/full"), "/dev/full")
    def test_a_full_disk_gets_one_line(self):
        with open("/dev/full", "wb") as full:
            status, said = self.run_into(full, "list")
        self.assertEqual((status, said), (1, "skyreach-testkit: [Errno 28] No space left on device\n"))

    def test_it_works_with_no_output_streams_at_all(self):
        self.keep()
        self.kit("-c", '"$@" >&- 2>&-', "sh", *KIT, "clean", program=["sh"])
        self.assertEqual(self.kept(), [])

    def test_an_ascii_terminal_gets_escapes(self):
        self.keep(message="café")
        self.assertIn("caf\\xe9", self.kit("show", env={"PYTHONIOENCODING": "ascii"}).stdout)

    def test_ctrl_c_gives_no_traceback(self):
        self.keep()
        with open(self.base / SENTINEL) as sentinel:
            fcntl.flock(sentinel, fcntl.LOCK_EX)
            waiting = self.spawn("clean")
            waiting.expect("Base: ")
            waiting.send_signal(signal.SIGINT)
            result = waiting.wait()
        self.assertEqual((result.exit_code, result.stderr), (1, "\nInterrupted.\n"))


class Doctor(CommandCase):
    def facts(self, *args, **options):
        kit = self.kit if "program" in options else self.kit_here
        lines = kit("doctor", *args, **options).stdout.splitlines()
        return {name: fact.strip() for name, _, fact in (line.partition(":") for line in lines)}

    def test_the_project_root_and_the_base(self):
        facts = self.facts(at=self.write("src/app.py", "").parent, env={"REPO_ROOT": self.home})
        self.assertEqual(facts["Project root"], str(self.project))
        self.assertEqual(facts["Base"], f"{self.base} (the first test creates it)")
        self.assertFalse(self.base.exists())
        self.keep()
        self.assertIn("has the sentinel", self.facts()["Base"])
        self.assertIn("no sentinel", self.facts("--base", self.home)["Base"])
        self.assertIn("not writable", self.facts("--base", "pyproject.toml/x", status=1)["Base"])

    @needs_program("git")
    @needs_module("yaml")
    @needs_landlock
    def test_a_machine_that_has_everything(self):
        facts = self.facts(program=KIT, env={"SKYREACH_ISOLATION": "required"})
        self.assertRegex(facts["Git"], r"^git version \d")
        self.assertRegex(facts["PyYAML"], r"^\d+\.")
        self.assertRegex(facts["Isolation"], r"^Landlock ABI \d+: files and TCP can be enforced")
        self.assertIn("can tell", facts["File locks"])

    def test_a_missing_old_or_broken_git(self):
        for script, wanted in (
            (None, "not found"),
            ("#!/bin/sh\necho git version 2.9.5", "2.32 or later is needed"),
            ("#!/bin/sh\nexit 1", "doesn't work"),
            ("#!/nonexistent/sh", "doesn't work"),
        ):
            if script:
                self.write("bin/git", script)
            self.assertIn(wanted, self.facts(env={"PATH": self.project / "bin"})["Git"])

    def test_a_folder_named_yaml_is_not_pyyaml(self):
        self.write("yaml/settings.yaml", "")
        self.assertIn("not installed", self.facts(program=(PYTHON, "-S", *KIT[1:]))["PyYAML"])

    def test_no_file_locks(self):
        self.assertIn("needs --force", self.facts(program=kit_without("fcntl"))["File locks"])

    def test_no_isolation_fails_only_where_it_is_required(self):
        program = kit_without("ctypes")
        self.assertIn("unavailable", self.facts(program=program)["Isolation"])
        self.facts(program=program, env={"SKYREACH_ISOLATION": "required"}, status=1)

    def test_a_bad_setting_is_named(self):
        result = self.kit("doctor", env={"KEEP_TEST_REPOS": "maybe"}, status=1)
        self.assertIn("KEEP_TEST_REPOS='maybe' is not valid", result.stderr)
        result = self.kit("doctor", env={"SKYREACH_ECHO": "loud"}, status=1)
        self.assertIn("SKYREACH_ECHO='loud' is not valid", result.stderr)
