import re

from skyreach_testkit import CommandFailed, CommandTimeout, OutputLimitExceeded, run_scribe
from tests.support import ScratchCase, is_running, needs_program

READLINE_LOOP = """
import { createInterface } from "node:readline/promises";
const repl = createInterface({ input: process.stdin, output: process.stdout });
for (let line; (line = await repl.question("scribe > ")) !== "exit"; ) console.log(`did ${line}`);
repl.close();
"""


class Prompts(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox(timeout=30)

    def scribe(self, script, lines, **options):
        return run_scribe(
            lines, repo=self.box.path, entry=["sh", "-c", script], **{"prompt": "> ", **options}
        )

    @needs_program("node")
    def test_a_readline_loop_that_drops_typed_ahead_input_gets_every_line(self):
        self.write("repl.mjs", READLINE_LOOP)
        for prompt, done in [(None, ["a"]), ("scribe > ", ["a", "b", "finalize"])]:
            result = run_scribe(["a", "b"], repo=self.box.path, entry=["node", "repl.mjs"], prompt=prompt)
            self.assertEqual(re.findall(r"did (\w+)", result.stdout), done)
            self.assertEqual(result.exit_code == 0, prompt is not None)

    def test_the_prompt_may_be_a_pattern_on_stderr_and_stdin_is_closed_at_the_end(self):
        script = 'while printf "[$((n += 1))] " >&2; read line; do echo "$line"; done'
        result = self.scribe(script, ["a"], prompt=re.compile(r"\[\d\] "))
        self.assertEqual(result.stdout, "a\nfinalize\nexit\n")

    def test_an_early_exit_lists_the_unsent_lines(self):
        with self.assertRaises(AssertionError) as caught:
            self.scribe("printf '> '; read line; echo refused >&2", ["a", "b c"])
        self.assertRegex(str(caught.exception), r"(?s)not sent:\n  b c\n  finalize\n  exit\n\n.*refused")

    def test_leaving_before_the_added_exit_is_no_failure(self):
        script = "printf '> '; read line; exit 3"
        self.assertEqual(self.scribe(script, []).exit_code, 3)
        self.assertRaises(CommandFailed, self.scribe, script, [], check=True)

    def test_a_prompt_that_never_comes_ends_the_program(self):
        with self.assertRaises(CommandTimeout) as caught:
            self.scribe("echo $$; cat", ["a"], timeout=1)
        self.assertRegex(str(caught.exception), r"(?s)after 1 s waiting for '> '.*not sent:\n  a\n")
        self.assertFalse(is_running(int(caught.exception.result.stdout)))

    def test_the_output_limit_applies(self):
        self.assertRaises(OutputLimitExceeded, self.scribe, "yes", ["a"], max_output=1000)

    def test_a_bad_prompt_is_refused(self):
        self.assertRaisesRegex(TypeError, "text or a compiled", self.scribe, "cat", ["a"], prompt=b"> ")
