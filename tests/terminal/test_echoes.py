"""A match in the echo of a line that the test sent proves nothing about the program."""

from skyreach_testkit import SandboxWarning
from tests.process.running import BARE_PYTHON
from tests.support import PYTHON, needs_program, sandbox_warnings
from tests.terminal.support import TerminalCase


class Echoes(TerminalCase):
    def setUp(self):
        super().setUp()
        self.enter(sandbox_warnings("error"))

    def shell(self, *args, **options):
        process = self.on_terminal(*args, env={"PS1": "go> "}, **options)
        process.expect("go> ")
        return process

    def assertEcho(self, process, wanted):
        self.assertRaisesRegex(SandboxWarning, "matched the echo of", process.expect, wanted)

    @needs_program("bash")
    def test_the_echo_of_the_terminal_and_of_a_line_editor(self):
        for args in (["sh"], ["bash", "--norc"]):
            process = self.shell(*args)
            for line, wanted in (
                ("true; echo DONE", "DONE"),
                ("echo DONE; true", "DONE"),
                ("echo DONE", "DONE\n"),
                (f"true {'x' * 100}; echo DONE", "DONE"),
            ):
                with self.subTest(args=args, line=line):
                    process.send_line(line)
                    self.assertEcho(process, wanted)
                    process.expect("DONE\n")
                    process.expect("go> ")

    def test_the_python_repl(self):
        process = self.on_terminal(PYTHON, "-q")
        process.expect(">>> ")
        process.send("print('DO")
        process.send_line("NE', 1)")
        self.assertEcho(process, "DONE")

    def test_an_editor_that_draws_words_again_in_colour(self):
        again = r"{word}\033[{len(word)}D\033[36m{word}\033[0m "
        echo = f"print(*(f'{again}' for word in sys.stdin.readline().split()), sep='')"
        process = self.running(f"import sys, tty; tty.setcbreak(0); print(end='ready', flush=True); {echo}")
        process.send("say DONE now\n")
        self.assertEcho(process, "DONE")

    @needs_program("node")
    def test_the_node_repl(self):
        process = self.on_terminal("node")
        process.expect("> ")
        process.send_line("console.log('DONE')")
        self.assertEcho(process, "DONE")

    @needs_program("bash")
    def test_both_cures(self):
        for args in (["sh"], ["bash", "--norc"]):
            process = self.shell(*args)
            process.send_line("echo DONE")
            process.expect("echo DONE")
            process.expect("DONE")
            process.send_line("echo DO''NE")
            process.expect("DONE")

    def test_an_answer_that_quotes_the_line(self):
        process = self.running("print('ready'); print('Hello,', input())")
        process.send_line("Ada Lovelace")
        process.expect("Hello, ")
        process.expect("Ada")

    def test_without_an_echo(self):
        answer = "print('got', sys.stdin.read(12))"
        for code in (
            "import getpass; print(getpass.getpass('ready'))",
            f"import sys, tty; tty.setcbreak(0); print('ready'); {answer}",
        ):
            process = self.running(code)
            process.send_line("Ada Lovelace")
            process.expect("Ada")
        process = self.enter(self.box.spawn([*BARE_PYTHON, "-c", "print(input())"]))
        process.send_line("Ada Lovelace")
        process.expect("Ada")
