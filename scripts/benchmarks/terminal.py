"""Drawing a terminal's output, and long conversations."""

import random
import re
import sys
from argparse import Namespace
from collections.abc import Callable
from functools import partial

from skyreach_testkit import Sandbox
from skyreach_testkit.terminal.emulator import Emulator

from .timing import compare, is_installed, medians

CHUNK = 4096  # What one read of a Linux terminal gives at most.
RAW_READER = "import sys, tty; tty.setraw(0); print('ready'); sys.stdin.buffer.read(int(sys.argv[1]))"


def run(options: Namespace) -> None:
    """Drawing a terminal's output, and long conversations."""
    rounds = options.rounds
    few = min(rounds, 3)
    small = _coloured(10**6)
    large = _coloured(10**7)
    if is_installed("pyte"):
        times = medians(min(rounds, 1), partial(_draw, large), partial(_draw_with_pyte, large))
        compare("Drawing 10 MB in colour, against pyte", *times)
    compare(
        "Drawing 10 MB in colour, against a tenth",
        *medians(few, partial(_draw, large), partial(_draw, small)),
    )

    with Sandbox(timeout=600) as sandbox:

        def scaling(label: str, work: Callable[[int], None], size: int) -> None:
            compare(
                f"{label}, against a tenth", *medians(few, partial(work, size), partial(work, size // 10))
            )

        def on_terminal(output: bytes, repeats: int) -> None:
            sandbox.write("output", output * repeats + b"end")
            process = sandbox.spawn(["cat", "output"], tty=True)
            process.expect("end")
            str(process.wait())

        def send_lines(count: int) -> None:
            # It reads nothing until all is sent.
            with sandbox.spawn(["sh", "-c", "until rm go; do sleep 0.001; done; wc -l"]) as process:
                for _ in range(count):
                    process.send_line("x" * 1000)
                process.close_stdin()
                sandbox.write("go", "")
                process.expect(f"{count}\n")

        def press_keys(count: int) -> None:
            process = sandbox.spawn([sys.executable, "-c", RAW_READER, str(count)], tty=True)
            process.expect("ready")
            process.press(*["j"] * count)
            process.wait()

        def styled_text(repeats: int) -> None:
            sandbox.write("output", small[:100_000] * repeats)
            assert "[green]" in sandbox.run(["cat", "output"], tty=True).styled_text

        def expect_pattern(size: int) -> None:
            with sandbox.spawn(
                ["sh", "-c", f"yes some words | head -c {size}; echo 42 done; cat"]
            ) as process:
                process.expect(re.compile(r"\d+ done"))

        def expect_lines(count: int) -> None:
            process = sandbox.spawn(["seq", "-f", "%0100.0f", str(count)])
            process.wait()
            for _ in range(count):
                process.expect(re.compile(r"\d+\n"))

        scaling("10 MB through a terminal", partial(on_terminal, small), 10)
        scaling("100,000 redraws of a line", partial(on_terminal, b"\r\x1b[K"), 100_000)
        scaling("styled_text of 5 MB", styled_text, 50)
        scaling("1,000 keys to a program in raw mode", press_keys, 1000)
        scaling("20,000 send_line of 1 kB", send_lines, 20_000)
        scaling("expect a pattern after 30 MB", expect_pattern, 30_000_000)
        scaling("100,000 expects on a backlog", expect_lines, 100_000)


def _coloured(size: int) -> bytes:
    """Like the log of a test runner."""
    chooser = random.Random(0)
    lines = []
    length = 0
    while length < size:
        words = " ".join(chooser.choices(["session", "applies", "the", "rollover", "to", "a", "map"], k=8))
        mark = chooser.choice(["\x1b[32m✓", "\x1b[32mPASS", "\x1b[1;31mFAIL"])
        lines.append(f"{mark}\x1b[0m {words} \x1b[2m({chooser.randrange(999)} ms)\x1b[0m\r\n".encode())
        length += len(lines[-1])
    return b"".join(lines)


def _draw(output: bytes) -> None:
    emulator = Emulator((80, 24))
    for start in range(0, len(output), CHUNK):
        emulator.feed(output[start : start + CHUNK])
    emulator.view()


def _draw_with_pyte(output: bytes) -> None:
    import pyte

    stream = pyte.ByteStream(pyte.Screen(80, 24))
    for start in range(0, len(output), CHUNK):
        stream.feed(output[start : start + CHUNK])


MEASURES = {"terminal": run}
