"""Runs all of a transcript's commands in one shell, as one command of the sandbox."""

import os
import re
import unittest
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..environment.launch import Launch
from ..files.tree import is_within
from ..process.result import (
    SHOWN_LINES,
    CommandResult,
    CommandTimeout,
    OutputLimitExceeded,
    details_of,
    was_still_printing,
)
from ..process.streams import MAX_OUTPUT
from ..record.echo import CommandEcho
from ..record.secrets import Secrets
from ..session.launcher import Launcher
from ..session.session import Session
from ..settings import variables
from ..settings.keywords import Request
from ..system.writing import write_file
from ..text.display import clip, one_line, quote
from .transcript import QUOTED, Step, Transcript, unfinished

_SKIPPED = 80
_TOKEN = os.urandom(12).hex()
_END_OF_STEP = re.compile(rb"%b (?P<number>\d+) (?P<code>\d+)\n" % _TOKEN.encode())
_LAST_EXITS = ([[b"exit"]], [[b"exit 0"]])  # When only this remains, no command is left out.
# After each command the shell prints a token, the command's number and its exit code. It prints them to its
# stdin, made a copy of its stdout: a command has another stdin, so its `exec` can't redirect them.
_START = (
    'export TESTDIR={folder} TESTFILE={name} TESTSHELL={shell} CRAMTMP="$TMPDIR" PRYSK_TEMP="$TMPDIR"; '
    'exec 0>&1; _kit_code() {{ return "$1"; }}; '
    '_kit_done() {{ command echo "{token} $1 $2" >&0; return "$2"; }}\n'
)
# Both functions hand $? on; && keeps that from `set -e`, and /dev/null from `set -x`. Without the first,
# dash would drop the redirections of a command that is just a subshell.
_STEP = (
    b"{ { _kit_code %b && \\:; } >/dev/null 2>&1; %b\n"
    b'} </dev/null; { _kit_done %d "$?" && \\:; } >/dev/null 2>&1\n'
)
# What dash says when it meets bash's language.
_COMPLAINT = (
    rb": (?:source|\[\[|shopt|declare|typeset|function|let|pushd|popd|mapfile|readarray|\w+\+=\S*): "
    rb"(?:not found|Permission denied)"  # dash says the second if PATH has a folder that it may not search.
    rb"|: (?:set|read|export): Illegal option|: Bad substitution|: unexpected operator|: bad trap"
    rb"""|: Syntax error: (?:"\(" unexpected|redirection unexpected|Bad for loop variable|Bad fd number)"""
)
# What it reads in another way, without a word.
_SILENT_FEATURE = (
    rb"\{\w+\.\.\w+\}|\{[\w./-]*,[\w,./-]*\}|&>|\$\{?(?:BASH|RANDOM|PIPESTATUS)|\becho -n?e|\$''"
)


class Finished(NamedTuple):
    """One command that has run to its end."""

    step: Step
    output: bytes
    code: int


def run_transcript(session: Session, transcript: Transcript, shell: str) -> list[Finished]:
    """Run the commands, and return what each did. Raise if the shell didn't get through all of them."""
    script = f"{session.open_paths().companion}/transcript-{os.urandom(4).hex()}.sh"
    launcher = session.launcher()
    folder = os.path.dirname(transcript.path)
    # What deny_read hides in the project stays hidden.
    readable = [] if is_within(folder, session.opened.project, follow_links=True) else [folder]
    request = Request([script], [shell], merge_stderr=True, readable=readable, is_reported=False)
    launch = _prepare(launcher, request, shell)
    program = launch.argv[0]
    write_file(script, _script(transcript, program), 0o644)
    if variables.wants_echo():
        request.wiring.listener = _StepEcho(session.secrets, transcript.steps)
    journal = session.reporter.journal()
    record_end = journal.started(launch, None)
    problem = ""
    try:
        result = launcher.run(request, launch)
    except CommandTimeout as error:
        result = error.result
        problem = f"timed out after {error.timeout:g} s"
        if was_still_printing(error):
            problem += "; it was still printing, so a longer timeout may help"
    except OutputLimitExceeded as error:
        result = error.result
        problem = f"the output passed {MAX_OUTPUT:,} bytes; send some of it to a file"
    status = result.returncode
    record_end(CommandResult(result.args, status, b"", b"", result.duration, details_of(result)))

    # The shell signs its messages with the script's path, which differs in each run.
    printed = result.stdout_bytes.replace(os.fsencode(script), os.fsencode(program))
    steps = transcript.steps
    outputs, codes = _split(printed, len(steps))
    if not problem and status == 0 and [step.command for step in steps[len(codes) :]] in _LAST_EXITS:
        codes.append(0)
    for step, output, code in zip(steps, outputs, [*codes, None], strict=False):
        journal.step(_shown(step), output, code)
    if not problem and len(codes) == len(steps) and status == codes[-1]:
        return list(map(Finished, steps, outputs, codes))
    last = steps[len(outputs) - 1]
    where = transcript.where(last.start)
    if not problem and status == _SKIPPED:
        raise unittest.SkipTest(f"{where} exited with {_SKIPPED}")
    if not problem and (cure := unfinished(last.command)):
        # The shell's own message would be about the kit's lines, which it read as part of the command.
        raise session.findings.failure(
            f"{where}: the shell didn't get past this command, since {cure}\n\n{_shown(last)}"
        )
    problem = problem or (
        f"the shell didn't get past this command, and ended with status {status}. "
        "Look for a syntax error, exit, exec or set -e"
    )
    report = (
        f"{where}: {problem}\n\n{_shown(last)}\n{clip(outputs[-1], SHOWN_LINES, is_excerpt=True)}".rstrip()
    )
    advice = advice_on_shell(shell, [Finished(last, outputs[-1], status)])
    raise session.findings.failure(f"{report}\n\n{advice}".rstrip())


def advice_on_shell(shell: str, failed: Iterable[Finished]) -> str:
    if os.path.basename(shell) not in ("sh", "dash") or not any(map(_looks_like_bash, failed)):
        return ""
    return (
        f"This looks like a feature of bash, and the shell is {one_line(shell)}: "
        'set transcript_shell = "bash", or pass shell="bash".'
    )


def _looks_like_bash(ran: Finished) -> bool:
    unquoted = (QUOTED.sub(b"''", line) for line in ran.step.command)
    return bool(re.search(_COMPLAINT, ran.output)) or any(
        re.search(_SILENT_FEATURE, line) for line in unquoted
    )


def _prepare(launcher: Launcher, request: Request, shell: str) -> Launch:
    """Work out the shell's command. If the shell is missing, the error names the setting to correct."""
    try:
        return launcher.prepare(request)
    except (FileNotFoundError, PermissionError) as error:
        launcher.prepare(Request(entry=["/bin/sh"]))  # This raises if an alias is at fault.
        raise type(error)(
            f"can't find or run the shell {shell!r}: install it, or give transcript_shell (or shell=) "
            "the name or the path of one, without options"
        ) from None


def _script(transcript: Transcript, shell: str) -> bytes:
    """Return the script that runs the commands. The shell counts its lines as it does under cram."""
    folder, name = map(quote, os.path.split(transcript.path))
    lines = [os.fsencode(_START.format(folder=folder, name=name, shell=quote(shell), token=_TOKEN))]
    for number, step in enumerate(transcript.steps):
        is_empty = all(line.lstrip()[:1] in (b"", b"#") for line in step.command)
        lines.append(_STEP % (b"0" if is_empty else b'"$?"', b"\n".join(step.command), number))
    return b"".join(lines)


def _split(printed: bytes, count: int) -> tuple[list[bytes], list[int]]:
    """Return the output of each command that began, and the exit code of each that ended."""
    outputs = []
    codes: list[int] = []
    position = 0
    for end in _END_OF_STEP.finditer(printed):
        # An open quote can swallow the end of one command, and be closed by a later one.
        if int(end["number"]) != len(codes) or len(codes) == count:
            break
        codes.append(int(end["code"]))
        if len(codes) < count:  # What comes after the last token, as from a trap, is the last command's.
            outputs.append(printed[position : end.start()])
            position = end.end()
    return [*outputs, _END_OF_STEP.sub(b"", printed[position:])], codes


def _shown(step: Step) -> str:
    return "$ " + clip(b"\n> ".join(step.command), SHOWN_LINES)


class _StepEcho:
    """A ``Listener`` that prints a transcript's commands one by one, and not the shell that runs them."""

    def __init__(self, secrets: Secrets, steps: Sequence[Step]) -> None:
        self._echoes = (CommandEcho(secrets, _shown(step)) for step in steps)
        self._current: CommandEcho | None = None
        self._held_back = b""

    def started(self) -> None:
        self._current = next(self._echoes, None)
        if self._current is not None:
            self._current.started()

    def printed(self, stream: str, data: bytes) -> None:
        *finished, rest = _END_OF_STEP.split(self._held_back + data)
        for output, code in zip(finished[0::3], finished[2::3], strict=True):
            self._held_back = output
            self.ended(f"[exit {int(code)}]")
            self.started()
        # A read may end in the middle of the line that ends a step.
        starts = range(max(len(rest) - 2 * len(_TOKEN), 0), len(rest))
        cut = next(
            (at for at in starts if _TOKEN.encode().startswith(rest[at : at + len(_TOKEN)])), len(rest)
        )
        self._held_back = rest[cut:]
        if self._current is not None:
            self._current.printed(stream, rest[:cut])

    def ended(self, last_line: str) -> None:
        if self._current is not None:
            self._current.printed("stdout", self._held_back)
            self._current.ended(last_line)
