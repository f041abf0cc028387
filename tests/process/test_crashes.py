"""Which failures get a warning, and what excuses them."""

import contextlib
import io
import os
import signal
import subprocess
import warnings
from unittest import mock

from skyreach_testkit import Contains, SandboxWarning
from skyreach_testkit.process import settling
from tests.go_cache import go_build
from tests.process.running import BARE_PYTHON, needs_proc
from tests.support import PYTHON, ScratchCase, needs_module, needs_program, sandbox_warnings

CRASH = [*BARE_PYTHON, "-c", "print('up'); 1 / 0"]
REFUSAL = ["sh", "-c", "echo 'error: no such file' >&2; exit 2"]


class CrashCase(ScratchCase):
    def assertWarned(self, body, pattern="crash"):
        [text] = self.warnings_from(body)
        self.assertRegex(text, f"(?s){pattern}")

    def assertCrashes(self, *args):
        for options in ({}, {"merge_stderr": True}, {"tty": True}):
            with self.subTest(args[-1], **options):
                self.assertWarned(lambda box: box.run(args, **options))  # noqa: B023

    def assertQuiet(self, body):
        self.assertEqual(self.warnings_from(body), [])


class WhatIsACrash(CrashCase):
    def test_a_signal_and_a_program_that_could_not_run(self):
        segfault = "ulimit -c 0; sh -c 'kill -SEGV $$'; exit $?"
        for script in ("kill -KILL $$", "no-such-program", "/dev/null", segfault):
            self.assertCrashes("sh", "-c", script)

    def test_python(self):
        for code in ("1 / 0", "def", "import no_such", "raise ExceptionGroup('a', [OSError()])"):
            self.assertCrashes(*BARE_PYTHON, "-c", code)
        self.assertCrashes("sh", "-c", '"$@" 2>&1', "sh", *CRASH)
        colour = {"NO_COLOR": None, "FORCE_COLOR": "1"}
        self.assertWarned(lambda box: box.run([PYTHON, "-c", "1 / 0"], tty=True, env=colour))

    def test_python_that_cannot_start(self):
        self.assertCrashes("env", "PYTHONHOME=/no/such/folder", PYTHON, "-c", "pass")

    def test_python_with_a_prefix_on_each_line(self):
        for prefix in ("remote: ", "INTERNALERROR> ", "\t"):
            self.assertCrashes("sh", "-c", '"$@" 2>&1 | sed "s/^/$0/" >&2; exit 1', prefix, *CRASH)

    def test_a_trace_on_stdout_whatever_is_on_stderr(self):
        for noise in ("", "warning: this option is old"):
            args = ["sh", "-c", 'echo "$0" >&2; "$@" 2>&1', noise, *CRASH]
            self.assertWarned(lambda box: box.run(args), "crash.*ZeroDivisionError")  # noqa: B023

    @needs_module("rich")
    def test_python_with_rich(self):
        code = "import rich.traceback; rich.traceback.install(); 1 / 0"
        self.assertWarned(lambda box: box.run([PYTHON, "-c", code]))

    @needs_program("node")
    def test_node(self):
        logged = "try { null.x } catch (error) { console.error(error); process.exit(1) }"
        for code in ("throw new Error('x')", "throw 'x'", "Promise.reject(new Error('x'))", logged):
            self.assertCrashes("node", "-e", code)

    @needs_program("go")
    def test_go(self):
        source = 'package main\nfunc main() { panic("x") }\n'
        self.write("main.go", source)
        go_build(self, "main.go")
        self.assertCrashes(self.project / "main")

    @needs_program("rustc")
    def test_rust(self):
        self.write("main.rs", "fn main() { None::<u8>.unwrap(); }")
        subprocess.run(["rustc", "main.rs"], cwd=self.project, check=True)
        self.assertCrashes(self.project / "main")

    def test_an_older_rust_that_panics_in_the_middle_of_a_line(self):
        printed = "Working...thread 'main' panicked at src/main.rs:2:5:"
        self.assertCrashes("sh", "-c", 'echo "$0" >&2; exit 101', printed)

    @needs_program("java", "javac")
    def test_java(self):
        main = (
            """if (a[0].equals("thrown")) throw new Error(); new Error().printStackTrace(); System.exit(1);"""
        )
        self.write("T.java", f"class T {{ public static void main(String[] a) {{ {main} }} }}")
        subprocess.run(["javac", "-J-XX:-UsePerfData", "T.java"], cwd=self.project, check=True)
        for way in ("thrown", "logged"):
            self.assertCrashes("java", "-XX:-UsePerfData", "-cp", self.project, "T", way)

    def test_an_ordinary_failure_matters_only_to_a_strict_test(self):
        for message in (
            "error: no such file",
            "Use --verbose for a Traceback (most recent call last)",
            'File "a.ml", line 1, characters 0-3:',
            "parse error\n  at config.toml:3:1",
            "panic: the disk is full",
            "    at 12:30",
            "the job failed\n    at 2024-01-01 12:30:45",
            "parse error\n    at config.toml:3:1",
            '  File "a.txt", line 3: unknown key',
        ):
            self.assertQuiet(lambda box: box.run(["sh", "-c", 'echo "$0" >&2; exit 1', message]))  # noqa: B023
        with self.failing_sandbox("a command failed.*never read", strict=True) as box:
            box.run(REFUSAL)
        with self.new_sandbox(strict=True) as box:
            self.assertIn("no such file", box.run(REFUSAL).stderr)

    def test_a_trace_is_none_if_the_command_succeeds(self):
        self.assertQuiet(lambda box: box.run(["sh", "-c", '"$@"; true', "sh", *CRASH]))


class WhatExcusesIt(CrashCase):
    def test_no_other_look_does(self):
        for number, body in enumerate(
            (
                lambda box: self.assertNotIn("xyz", box.run(CRASH).stderr),
                lambda box: f"{box.run(CRASH)}",
                lambda box: box.run(CRASH, merge_stderr=True).stdout,
                lambda box: box.run(CRASH, tty=True).text,
                lambda box: box.spawn(CRASH).wait(),
                lambda box: box.spawn(CRASH).wait().stdout,
                lambda box: self.assertRaises(AssertionError, box.spawn(CRASH).expect, "never"),
            )
        ):
            with self.subTest(number):
                self.assertWarned(body, "crash.*never read its exit code.*ZeroDivisionError")
                with self.failing_sandbox("crash", strict=True) as box:
                    body(box)

    def test_a_look_at_the_exit_code_does_unless_stderr_has_a_trace(self):
        def look(box, args):
            for start in (lambda: box.run(args), lambda: box.spawn(args).wait()):
                self.assertEqual(start().exit_code, start().returncode)
                box.assert_exit(start(), lambda code: code > 0)
                self.assertRaises(subprocess.CalledProcessError, start().check_returncode)
            self.assertRaises(subprocess.CalledProcessError, box.run, args, check=True)
            process = box.spawn(args)
            self.assertIs(process.wait(), process.wait())
            self.assertGreater(process.poll(), 0)

        self.assertQuiet(lambda box: look(box, ["sh", "-c", "no-such-program"]))
        self.assertQuiet(lambda box: look(box, ["sh", "-c", '"$@" 2>&1', "sh", *CRASH]))
        texts = self.warnings_from(lambda box: look(box, CRASH))
        self.assertEqual(len(texts), 10)
        for text in texts:
            self.assertRegex(text, "(?s)never its stderr.*ZeroDivisionError.*REFUSED")

    def test_a_trace_on_stderr_takes_a_look_at_the_place_where_that_went(self):
        def after(look, **options):
            def body(box):
                process = box.spawn(CRASH, **options)
                box.assert_exit(process.wait(), 1)
                look(process)

            return body

        for number, (look, options) in enumerate(
            (
                (lambda process: process.wait().stderr, {}),
                (lambda process: process.stderr, {}),
                (lambda process: process.expect("ZeroDivisionError"), {}),
                (lambda process: process.wait().stdout, {"merge_stderr": True}),
                (lambda process: process.wait().text, {"tty": True}),
                (lambda process: process.screen, {"tty": True}),
                (lambda process: process.expect_screen("ZeroDivisionError"), {"tty": ["stderr"]}),
            )
        ):
            with self.subTest(number):
                self.assertQuiet(after(look, **options))
                self.assertWarned(after(lambda process: None, **options), "never its stderr")
        self.assertWarned(after(lambda process: (process.expect("up"), process.stdout)), "never its stderr")
        self.assertWarned(lambda box: box.assert_exit(box.run(CRASH), 1, stdout="up\n"), "never its stderr")
        self.assertQuiet(lambda box: box.assert_exit(box.run(CRASH), 1, stderr=Contains("Zero")))

    def test_so_does_an_error_that_the_test_catches(self):
        def body(box):
            with self.assertRaises(subprocess.CalledProcessError) as caught:
                box.run(CRASH, check=True)
            self.assertIn("ZeroDivisionError", caught.exception.stderr)

        self.assertQuiet(body)

    def test_a_signal_from_the_test_does_but_not_one_that_the_program_outlived(self):
        code = "try: input('a?')\nexcept KeyboardInterrupt: input('b?'); 1 / 0"

        def interrupt(box, then):
            process = box.spawn([*BARE_PYTHON, "-c", code], tty=True)
            process.expect_screen("a?")
            process.press("Ctrl-C")
            process.expect_screen("b?")
            then(process)
            process.wait()

        self.assertQuiet(lambda box: interrupt(box, lambda process: process.press("Ctrl-C")))
        self.assertQuiet(lambda box: interrupt(box, lambda process: os.kill(process.pid, signal.SIGUSR1)))
        self.assertWarned(lambda box: interrupt(box, lambda process: process.send_line("x")))


@needs_proc
class JustBeforeTheEnd(CrashCase):
    def setUp(self):
        super().setUp()
        self.enter(mock.patch.object(settling, "_PATIENCE", 60))  # For a machine under load.

    def until_up(self, *args):
        def body(box):
            with box.spawn(args) as process:
                process.expect("up")

        return body

    @needs_program("node")
    def test_node(self):
        for end in ("throw new Error('x')", "process.exit(1)"):
            self.assertWarned(self.until_up("node", "-e", f"console.log('up'); {end}"), "failed by itself")

    def test_work_in_a_thread_or_behind_a_shell(self):
        work = "print('up', flush=True); sum(range(5_000_000)); 1 / 0"
        in_thread = f"import concurrent.futures as f; f.ThreadPoolExecutor().submit(exec, {work!r}).result()"
        for args in (
            (*BARE_PYTHON, "-c", in_thread),
            ("sh", "-c", '"$@"; exit $?', "sh", *BARE_PYTHON, "-c", work),
        ):
            self.assertWarned(self.until_up(*args), "failed by itself.*ZeroDivisionError")
            self.assertWarned(lambda box: box.spawn(args).expect("up"), "failed by itself")  # noqa: B023

    def test_a_server_that_fails_because_the_kit_ends_it(self):
        for handler in ("exit(1)", "1 / 0"):
            code = f"import signal; signal.signal(15, lambda *_: {handler}); print('up', flush=True); input()"
            self.assertQuiet(self.until_up(PYTHON, "-c", code))


class AfterTheBlock(CrashCase):
    STARTS = (lambda box: box.run(CRASH), lambda box: box.spawn(CRASH).wait())

    def test_a_result_may_be_checked_there(self):
        for start in self.STARTS:
            with sandbox_warnings() as found:
                with self.new_sandbox() as box:
                    result = start(box)
                self.assertEqual((result.exit_code, result.stderr[:9]), (1, "Traceback"))
                del result
            self.assertEqual(found, [])

    def test_if_it_is_not_the_warning_comes_once_the_test_lets_go_of_it(self):
        for start in self.STARTS:
            with self.new_sandbox() as box:
                result = start(box)
            with self.assertWarnsRegex(SandboxWarning, "crash") as caught:
                del result
            self.assertEqual(caught.filename, __file__)

    def test_or_when_python_exits(self):
        code = (
            "from skyreach_testkit import *\nwith Sandbox() as box: kept = box.run(['sh', '-c', 'exit 127'])"
        )
        self.assertEqual(self.python("-c", code).stderr.count("with a crash"), 1)

    def test_a_warning_that_must_fail_the_test_cannot_wait(self):
        with self.failing_sandbox("crash", strict=True) as box:
            result = box.run(CRASH)
        with warnings.catch_warnings(), contextlib.redirect_stderr(io.StringIO()):
            warnings.simplefilter("error", SandboxWarning)
            with self.assertRaisesRegex(SandboxWarning, "crash"), self.new_sandbox() as box:
                result = box.run(CRASH)
        self.assertEqual(result.exit_code, 1)
