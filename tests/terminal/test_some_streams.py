"""``tty`` as a collection of streams."""

import itertools

from skyreach_testkit import OutputLimitExceeded, SandboxWarning
from tests.support import program
from tests.terminal.support import TerminalCase

STREAMS = ("stdin", "stdout", "stderr")
PROBE = """
for fd in 0 1 2; do [ -t $fd ] && on="$on$fd"; done
echo "out $on"; echo err >&2; echo $TERM >/dev/tty
"""


class SomeStreams(TerminalCase):
    def test_each_set_of_streams_is_on_the_terminal_and_the_others_have_their_own_fields(self):
        for tty in [names for count in range(4) for names in itertools.combinations(STREAMS, count)]:
            out = "out " + "".join(str(STREAMS.index(name)) for name in tty) + "\n"
            pipes = {"stdout": out, "stderr": "err\n"}
            on_terminal = [name for name in pipes if name in tty]
            text = "".join(pipes[name] for name in on_terminal) + "xterm\n"
            fields = {**pipes, **dict.fromkeys(on_terminal, "")}
            if on_terminal:
                fields[on_terminal[0]] = text.replace("\n", "\r\n")
            ran = self.box.run(["sh", "-c", PROBE], tty=tty)
            for result in (ran, self.on_terminal("sh", "-c", PROBE, tty=set(tty)).wait()):
                with self.subTest(tty):
                    self.assertEqual({"stdout": result.stdout, "stderr": result.stderr}, fields)
                    self.assertEqual(result.text, text)
                    self.assertEqual(result._details.stderr_is_merged, len(on_terminal) == 2)
                    for name in pipes:
                        self.assertEqual(result._details.line_end(name), "\r\n" if name in tty else "\n")

    def test_progress_goes_to_stderr_and_the_transcript_has_both(self):
        result = self.box.run(["sh", "-c", r"printf '50%%\r100%%\n' >&2; seq 2"], tty="stderr")
        self.box.assert_exit(result, stdout=["1", "2"])
        self.assertIn("[stdout]\n1\n2\n[terminal]\n100%\n[exit 0", str(result))

    def test_expect_searches_pipes_as_they_are_and_the_terminal_without_its_codes(self):
        script = r"printf 'a\033[mb\r\n'; echo err >&2; printf 'c\033[md\n' >/dev/tty; cat"
        for has_exited in (False, True):
            process = self.on_terminal("sh", "-c", script, tty=["stdin"])
            if has_exited:
                process.close_stdin()
                process.wait()
            for text in ("cd\n", "err", "a\x1b[mb\r\n"):
                self.assertEqual(process.expect(text)[0], text)
            self.assertEqual(process.screen, "cd")

    def test_keys_go_to_the_terminal_and_are_not_recorded_and_close_stdin_ends_the_pipe(self):
        script = "exec 3<>/dev/tty; stty -echo <&3; echo Password: >&3; read word <&3; echo ${#word}; wc -c"
        process = self.on_terminal("sh", "-c", script, tty=())
        process.expect_screen("Password:")
        process.send_line("sesame")
        process.close_stdin()
        self.assertEqual(process.wait().stdout.split(), ["6", "0"])
        [record] = self.base.rglob("record.json")
        self.assertNotIn("sesame", record.read_text() + str(process.wait()))

    def test_merge_stderr_joins_two_pipes_or_two_streams_on_the_terminal(self):
        for tty, stdout in [(["stdin"], "out 0\nerr\n"), (STREAMS[1:], "out 12\r\nerr\r\nxterm\r\n")]:
            result = self.box.run(["sh", "-c", PROBE], tty=tty, merge_stderr=True)
            self.assertEqual((result.stdout, result.stderr), (stdout, ""))
            self.assertTrue(result._details.stderr_is_merged)

    def test_what_names_no_stream_or_contradicts_another_keyword_is_refused(self):
        for options, message in [
            *(
                ({"tty": tty}, "collection of 'stdin'")
                for tty in (["stdot"], "no", b"stdin", [1], [["stdin"]])
            ),
            ({"tty": {"stdout": False}}, "collection of 'stdin'"),
            ({"tty": ["stdin"], "input": ""}, "take 'stdin' out of tty"),
            ({"tty": ["stdout"], "merge_stderr": True}, "both or neither"),
            ({"tty": ["stderr"], "merge_stderr": True}, "both or neither"),
        ]:
            for start in (self.box.run, self.box.spawn):
                self.assertRaisesRegex(ValueError, message, start, ["touch", "ran"], **options)
        self.assertFalse((self.box.path / "ran").exists())

    def test_other_values_are_taken_as_true_or_false(self):
        codes = [self.box.run(["test", "-t", "1"], tty=tty).exit_code for tty in (None, 0, 1)]
        self.assertEqual(codes, [1, 1, 0])

    def test_output_that_only_the_terminal_has_counts_towards_the_limit(self):
        with self.assertRaises(OutputLimitExceeded):
            self.box.run(["sh", "-c", "yes >/dev/tty"], tty=["stdin"], max_output=99)

    def test_the_warning_for_an_unread_failure_shows_stderr_wherever_it_went(self):
        for tty in (["stdout"], ["stderr"]):
            with (
                self.assertWarnsRegex(SandboxWarning, r"\[end of stderr\]\nwhy\n"),
                self.new_sandbox() as box,
            ):
                self.assertIn(
                    "out", box.run(["sh", "-c", "echo out; echo why >&2; exit 127"], tty=tty).stdout
                )

    def test_it_works_when_the_tests_own_process_has_no_standard_streams(self):
        code = program("terminal/closed_streams.py")
        self.assertEqual(self.python("-c", code).stdout, "hi\n\n")
