"""``Process.terminal`` and ``CommandResult.terminal``."""

import dataclasses
import pickle
import random

from skyreach_testkit import TerminalState
from skyreach_testkit.system import pipes
from tests.support import sh
from tests.terminal.support import TerminalCase, drawn


class State(TerminalCase):
    def after(self, output):
        return drawn(output, (10, 3), random.Random(0)).state(pipes.Mode(is_cooked=True, echoes=True))

    def test_a_new_terminal_has_no_modes_and_the_state_is_a_frozen_value(self):
        state = pickle.loads(pickle.dumps(self.box.run(["true"], tty=True))).terminal
        self.assertEqual(state, TerminalState((0, 0), "", frozenset()))
        self.assertIsInstance(state.modes, frozenset)
        self.assertRaises(dataclasses.FrozenInstanceError, setattr, state, "title", "x")

    def test_each_mode_is_there_until_it_is_undone_or_the_terminal_is_reset(self):
        for name, on, off in [
            ("hidden cursor", "?25l", "?25h"),
            ("hidden cursor", "?25l", "!p"),
            *(("alternate screen", f"?{number}h", f"?{number}l") for number in (47, 1047, 1049)),
            *(("mouse", f"?{number}h", f"?{number}l") for number in (9, 1000, 1002, 1003)),
            ("bracketed paste", "?2004h", "?2004l"),
            ("styled", "31m", "m"),
            ("styled", "8m", "28m"),
        ]:
            with self.subTest(on):
                self.assertEqual(self.after(f"\x1b[{on}").modes, {name})
                self.assertEqual(self.after(f"\x1b[{on}\x1b[{off}").modes, set())
                self.assertEqual(self.after(f"\x1b[{on}\x1bc").modes, set())
        self.assertEqual(self.after("\x1b[?1000;2004h\x1b[!p").modes, {"mouse", "bracketed paste"})

    def test_line_ends_that_no_longer_return_the_cursor_count_as_raw(self):
        self.assertEqual(self.box.run(["stty", "-onlcr"], tty=True).terminal.modes, {"raw"})

    def test_the_cursor_and_the_title(self):
        for output, cursor in {"\r\n漢a": (3, 1), "x" * 10: (9, 0)}.items():
            self.assertEqual(self.after(output).cursor, cursor)
        for output, title in {
            "\x1b]0;a;b?\a": "a;b?",
            "\x1b]2;地図\x1b\\\x1b]1;icon\a": "地図",
            f"\x1b]2;{'x' * 1000}\a\x1b]2;{'y' * 5000}\a": "x" * 1000,
            "\x1b]2;old\a\x1b[22;0;0t\x1b]2;new\a\x1b[23;0;0t\x1b[23t": "old",
        }.items():
            self.assertEqual(self.after(output).title, title)

    def test_a_result_has_the_line_settings_at_the_exit(self):
        for script, modes in {
            "stty -echo": {"no echo"},
            "stty raw -echo; kill -9 $$": {"raw", "no echo"},
            "stty -icanon": {"raw"},
            "stty raw; stty icanon": {"raw"},
            "old=$(stty -g); stty raw -echo; stty $old": set(),
        }.items():
            result = sh(self.box, script, tty=True)
            self.assertEqual(result.terminal.modes, modes, (script, result.exit_code))

    def test_a_process_has_them_as_they_are_and_keeps_the_last(self):
        for undo, modes in {"stty echo": set(), "true": {"no echo"}}.items():
            process = self.on_terminal(
                "sh", "-c", f"trap '{undo}; exit' INT; stty -echo; printf ready; read x"
            )
            process.expect_screen("ready")
            self.assertEqual(process.terminal, TerminalState((5, 0), "", frozenset({"no echo"})))
            process.press("Ctrl-C")
            self.assertEqual((process.wait().terminal.modes, process.terminal.modes), (modes, modes))
