"""The tests that use the mixin."""

from collections.abc import Callable

from inputs import FILES, MENU, TWENTY_CALLS, WORDS
from turns import IS_STORING, SIZE, timed

from skyreach_testkit import Layout, Process, SandboxTestCase


class Case(SandboxTestCase):
    layout = Layout()


class Plain(Case):
    def test_true(self) -> None:
        self.run_command(["true"], check=True)

    def test_stub(self) -> None:
        tool = self.stub("tool").on("status", stdout="clean\n")
        self.assertExit(self.run_command(TWENTY_CALLS), 0, stdout="clean\n" * 20)
        self.assertEqual(len(tool.calls), 20)

    def test_exchanges(self) -> None:
        with self.spawn(["cat"]) as cat:
            for word in WORDS:
                cat.send_line(word)
                cat.expect(word)
            cat.close_stdin()
            self.assertExit(cat.wait(), 0)

    def test_mismatch(self) -> None:
        line = "{0:08} 00000000-0000-0000-0000-{0:012x} walked at 2026-07-11T00:00:00Z\n"
        lines = [line.format(number) for number in range(SIZE // len(line.format(0)))]
        if IS_STORING:
            self.assertSnapshot("".join(lines))
            return
        lines[::1000] = ["changed\n"] * len(lines[::1000])
        text = "".join(lines)
        with timed(), self.assertRaisesRegex(AssertionError, r"\+changed"):
            self.assertSnapshot(text)


class Hidden(Case):
    command_aliases = {"sed": None}  # noqa: RUF012

    def test_true(self) -> None:
        self.run_command(["true"], check=True)


class WithGit(Case):
    layout = Layout(FILES)
    init_git = True

    def test_unchanged(self) -> None:
        with timed(), self.assertUnchanged():
            pass


class Large(Case):
    """The process holds SIZE megabytes. The first command, which sets the sandbox up, isn't counted."""

    ballast = b""

    def setUp(self) -> None:
        super().setUp()
        Large.ballast = Large.ballast or b"x" * (SIZE * 10**6)
        self.run_command(["true"], check=True)

    def test_on_a_terminal(self) -> None:
        with timed():
            self.run_command(["true"], tty=True, check=True)

    def test_on_pipes(self) -> None:
        with timed():
            self.run_command(["true"], check=True)


class Menu(Case):
    def move_ten_times(self, move_to: Callable[[Process, int], None]) -> None:
        with self.spawn(MENU, tty=True) as menu:
            menu.expect_screen("item 19")
            with timed():
                for row in range(1, 11):
                    move_to(menu, row)
                    menu.expect_screen(f"> item {row:02}")
            menu.press("q")
            self.assertExit(menu.wait(), 0)

    def test_ten_keys(self) -> None:
        self.move_ten_times(lambda menu, row: menu.press("j"))

    def test_ten_clicks(self) -> None:
        self.move_ten_times(lambda menu, row: menu.click((4, row)))

    def test_ten_pastes(self) -> None:
        self.move_ten_times(lambda menu, row: menu.paste("j"))

    def test_ten_resizes(self) -> None:
        self.move_ten_times(lambda menu, row: menu.resize(80 + row, 24))
