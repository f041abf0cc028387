"""Typing lines into a REPL one prompt at a time, for those that drop input typed ahead."""

import re

from ..launch.context import Launch
from ..system import clocks
from ..text.display import indented, one_line
from .conversation import Process
from .result import CommandResult, CommandTimeout, Ending, awaited_by, showing
from .runner import Runner
from .wiring import Wiring

__unittest = __tracebackhide__ = True


def answer_prompts(
    runner: Runner,
    launch: Launch,
    wiring: Wiring,
    prompt: str | re.Pattern[str],
    lines: list[str],
    needed: int,
    timeout: float | None,
) -> CommandResult:
    """Run a program, send it a line after each prompt, and return its result.

    The timeout covers the whole exchange. The program may exit once it has had ``needed`` lines.
    """
    began = clocks.monotonic()
    sent = 0

    def remaining() -> float | None:
        return None if timeout is None else max(began + timeout - clocks.monotonic(), 0)

    def unsent() -> str:
        if sent == len(lines):
            return ""
        return f"\nThese lines were not sent:\n{indented(map(one_line, lines[sent:]))}"

    job = runner.run_in_background(launch, wiring)
    process = Process(runner, job, timeout)
    try:
        for line in lines:
            process.expect(prompt, remaining())
            process.send_line(line)
            sent += 1
        process.close_stdin()
        return process.wait(remaining())
    except AssertionError:
        if sent >= needed:
            return process.wait()
        message = f"the program exited early.{unsent()}\n\n{job.result}"
        raise showing(job.result, AssertionError(message)) from None
    except CommandTimeout as error:
        runner.end(job, Ending.TIMED_OUT)
        raise CommandTimeout(job.result or error.result, timeout or 0, awaited_by(error) + unsent()) from None
    except BaseException:
        runner.end(job, Ending.INTERRUPTED)
        raise
