"""Runs a transcript in one shell, as one command of the sandbox, and gives the verdict."""

import os
import re
import unittest
from collections.abc import Iterable

from .. import settings
from ..checks.transcript_format import Step, Transcript, lines_of
from ..checks.transcript_match import Comparison
from ..checks.transcript_update import save, updated
from ..process.result import SHOWN_LINES, CommandResult, CommandTimeout, OutputLimitExceeded
from ..process.streams import MAX_OUTPUT, Wiring
from ..system.writing import write_file
from ..text.arguments import StrPath, as_bytes, as_word, as_words
from ..text.diff import diff
from ..text.display import clip, decode, one_line, quote
from .origin import Origin
from .paths import is_inside
from .session import Session

__unittest = __tracebackhide__ = True

_SKIPPED = 80
_TOKEN = os.urandom(12).hex()
_LAST_EXITS = ([[b"exit"]], [[b"exit 0"]])  # When only this remains, no command is left out.
# After each command the shell prints a token, the command's number and its exit code. It prints them to its
# stdin, made a copy of its stdout: a command has another stdin, so its `exec` can't redirect them.
_START = (
    'export TESTDIR={folder} TESTFILE={name} TESTSHELL={shell} CRAMTMP="$TMPDIR" PRYSK_TEMP="$TMPDIR"; '
    'exec 0>&1; _kit_code() {{ return "$1"; }}; '
    '_kit_done() {{ command echo "{token} $1 $2" >&0; return "$2"; }}\n'
)
# Both functions hand $? on; && keeps that from `set -e`, and 2> from `set -x`. Without the first, dash would
# drop the redirections of a command that is just a subshell.
_STEP = (
    b'{ { _kit_code %b && \\:; } 2>/dev/null; %b\n} </dev/null; { _kit_done %d "$?" && \\:; } 2>/dev/null\n'
)


def check_transcript(
    session: Session, path: str, shell: StrPath, indent: int, languages: Iterable[str]
) -> None:
    mode, test = settings.snapshot_mode(), session.site.origin
    test = test if test.kind else Origin.of_running_test() or test
    path = os.path.join(os.path.dirname(test.file) if test.file else session.site.start_folder, path)
    if not os.path.isfile(path):
        raise FileNotFoundError(f"no file matches {one_line(path)}: give its path from the test's folder")
    transcript = Transcript(
        os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)),
        indent,
        as_words(languages, "languages"),
    )
    ran = _run(session, transcript, as_word(shell, "shell"))
    if all(Comparison(transcript, step, [output], code).holds() for step, output, code in ran):
        return
    # One redactor for the file, so that a value keeps its number from command to command.
    redactor, tmp, failures = session.snapshots.redactor(), os.fsencode(session.launcher().context.tmp), []
    for step, output, code in ran:
        redacted = as_bytes(redactor.redact(output.decode("utf-8", "surrogateescape")), "output")
        spellings = (redacted, output, output.replace(tmp, b"$TMPDIR"))  # The last is prysk's.
        if not (comparison := Comparison(transcript, step, spellings, code)).holds():
            failures.append(comparison)
    if not failures:
        return
    new = updated(transcript, failures)
    before, after = (decode(b"\n".join([*lines_of(data), b""])) for data in (transcript.data, new))
    refusal = session.snapshots.broken_path(after)
    if mode == "always" and not refusal and save(transcript, new):
        return
    cure = "The file changed while it ran, so nothing was written.\n" if mode == "always" else ""
    cure += f"To update the file, run: SKYREACH_SNAPSHOTS=always {test.rerun_command()}"
    failure = (
        f"{transcript.where(failures[0].step.start)}: the output differs\n"
        f"{diff(before, after, one_line(transcript.path), 'actual')}\n\n{refusal or cure}"
    )
    session.snapshots.fail(failure, mode)


def _script(transcript: Transcript, shell: str) -> bytes:
    """Line numbers in the shell's messages come out as they do in cram."""
    folder, name = map(quote, os.path.split(transcript.path))
    lines = [os.fsencode(_START.format(folder=folder, name=name, shell=quote(shell), token=_TOKEN))]
    for number, step in enumerate(transcript.steps):
        is_empty = all(line.lstrip()[:1] in (b"", b"#") for line in step.command)
        lines.append(_STEP % (b"0" if is_empty else b'"$?"', b"\n".join(step.command), number))
    return b"".join(lines)


def _run(session: Session, transcript: Transcript, shell: str) -> list[tuple[Step, bytes, int]]:
    """Return each command's output and exit code, or raise if the shell didn't get through them all."""
    wiring, steps = Wiring(merge_stderr=True), transcript.steps
    script = f"{session.open_place().companion}/transcript-{os.urandom(4).hex()}.sh"
    launcher = session.launcher()
    launch = launcher.prepare([script], [shell], None, None, wiring)
    if not is_inside(folder := os.path.dirname(transcript.path), session.site.project):
        launch = launch.reading([folder])
    write_file(script, _script(transcript, shell), 0o644)
    journal, problem = session.reporter.journal(), ""
    entry = journal.started(launch, None)
    try:
        result = launcher.runner.run(launch, wiring, session.settings.timeout(), log=False)
    except CommandTimeout as error:
        result, problem = error.result, f"timed out after {error.timeout:g} s; raise the timeout if need be"
    except OutputLimitExceeded as error:
        result, problem = error.result, f"the output passed {MAX_OUTPUT:,} bytes; send some of it to a file"
    status = result.returncode
    journal.finished(entry, CommandResult(result.args, status, b"", b"", result.duration, result._details))

    # The shell signs its messages with the script's path, which differs in each run.
    printed = result.stdout_bytes.replace(os.fsencode(script), os.fsencode(shell))
    pieces = re.split(rb"%b (\d+) (\d+)\n" % _TOKEN.encode(), printed)
    # An open quote can swallow the end of one command, and be closed by a later one.
    codes = [int(code) for at, code in enumerate(pieces[2::3]) if int(pieces[3 * at + 1]) == at]
    last = min(len(codes), len(steps) - 1)
    outputs = [*pieces[: 3 * last : 3], b"".join(pieces[3 * last :: 3])]
    if not problem and status == 0 and [step.command for step in steps[len(codes) :]] in _LAST_EXITS:
        codes.append(0)
    for step, output, code in zip(steps, outputs, [*codes, None], strict=False):
        command = "$ " + clip(b"\n> ".join(step.command), SHOWN_LINES)
        journal.step(command, output, code)
    if not problem and len(codes) == len(steps) and status == codes[-1]:
        return list(zip(steps, outputs, codes, strict=True))
    where = transcript.where(steps[last].start)
    if not problem and status == _SKIPPED:
        raise unittest.SkipTest(f"{where} exited with {_SKIPPED}")
    problem = problem or (
        f"the shell didn't get past this command, and ended with status {status}. "
        "Look for a syntax error, exit, exec or set -e"
    )
    raise session.verdict.failure(
        f"{where}: {problem}\n\n{command}\n{clip(outputs[-1], SHOWN_LINES)}".rstrip()
    )
