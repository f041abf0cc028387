"""Runs a transcript, gives the verdict, and updates the file if that is wanted and safe."""

import os
import re
from collections.abc import Iterable, Sequence

from ..session.session import Session
from ..settings import variables
from ..settings.identity import TestIdentity, runner
from ..snapshots.redact import Redactor, has_placeholder
from ..snapshots.updates import EXPECTED_TO_FAIL
from ..system.warning import Line
from ..text.arguments import StrPath, as_list, as_word
from ..text.diff import diff
from ..text.display import brief, decode, first_few, indented, one_line, shortened
from ..text.parsing import decoded
from .comparison import StepOutput, difference, printable
from .outline import is_prompt
from .rewriting import Rewrite, updated
from .script import Finished, advice_on_shell, run_transcript
from .transcript import Transcript, is_mark, lines_of

_DEEPEST_INDENT = 64


def check_transcript(
    session: Session, path: str, shell: StrPath, indent: int, languages: Iterable[str]
) -> None:
    variables.snapshot_mode()  # A mistyped mode is an error even if the file passes.
    shell = _checked_shell(shell)
    test = session.opened.identity
    if test.kind is None:
        test = runner.identify_test() or test
    transcript = Transcript(
        _located(session, test, path), _checked_indent(indent), _checked_languages(languages)
    )
    if doubt := transcript.doubt:
        line = Line(transcript.path, doubt.index + 1, test.module)
        session.findings.warn(str(doubt), line)
    ran = run_transcript(session, transcript, shell)
    if not any(difference(transcript, step, StepOutput(output), code) for step, output, code in ran):
        return
    # One redactor for the file, so that a value keeps its number from command to command.
    redactor = session.snapshots.redactor()
    failed = []
    rewrites = []
    for each in ran:
        output = StepOutput(
            each.output, redactor.replacements(decoded(each.output)), [_as_in_prysk(session, each)]
        )
        if comparison := difference(transcript, each.step, output, each.code):
            failed.append(each)
            rewrites.append(Rewrite(comparison))
    if rewrites:
        advice = [advice_on_shell(shell, failed), _advice_on_values(transcript, rewrites, redactor)]
        _update_or_fail(session, transcript, rewrites, redactor, "\n\n".join(filter(None, advice)), test)


def _update_or_fail(
    session: Session,
    transcript: Transcript,
    rewrites: Sequence[Rewrite],
    redactor: Redactor,
    advice: str,
    test: TestIdentity,
) -> None:
    mode = session.snapshots.mode()
    new = updated(transcript, rewrites)
    before, after = (decode(b"\n".join([*lines_of(data), b""])) for data in (transcript.data, new))
    written = decoded(b"\n".join(line.text for rewrite in rewrites for line in rewrite.new))
    refusal = (
        session.snapshots.updates.refusal_of_secrets(written)
        or session.snapshots.broken_path(after)
        or _lost_prose(transcript, rewrites)
        or (EXPECTED_TO_FAIL if runner.is_expected_to_fail() else "")
    )
    if mode == "always" and not refusal:
        placeholders = [name for name in redactor.placeholders_used if has_placeholder(written, name)]
        path = os.path.realpath(transcript.path)
        refusal = session.snapshots.updates.write(path, new, placeholders, based_on=transcript.data)
        if not refusal:
            if advice:
                runner.announce(advice)
            return
    changes = diff(before, after, one_line(transcript.path), "actual")
    parts = [
        f"{transcript.where(rewrites[0].failure.step.start)}: the output differs\n{changes}",
        advice,
        refusal or f"To update the file, run: SKYREACH_SNAPSHOTS=always {test.rerun_command()}",
    ]
    session.snapshots.fail("\n\n".join(filter(None, parts)), mode)


def _checked_shell(shell: StrPath) -> str:
    word = as_word(shell, "transcript_shell (or shell=)")
    if not word:
        raise ValueError("transcript_shell (or shell=) is empty: give a name or a path, such as 'bash'")
    return word


def _checked_indent(indent: int) -> int:
    wanted = f"transcript_indent (or indent=) is a number of spaces from 1 to {_DEEPEST_INDENT}"
    if not isinstance(indent, int) or isinstance(indent, bool):
        raise TypeError(f"{wanted}, not {brief(indent)}")
    if not 1 <= indent <= _DEEPEST_INDENT:
        raise ValueError(f"{wanted}, not {indent}")
    return indent


def _checked_languages(languages: Iterable[str]) -> list[str]:
    setting = "transcript_languages (or languages=)"
    names = as_list(languages, setting)
    if not names:
        raise ValueError(f"{setting} is empty, so no block would run: name one, as in ['console']")
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"{setting} takes strings such as 'console', not {brief(name)}")
        if re.search(r"[\s{}`]", name):
            raise ValueError(
                f"{setting} has {brief(name)}: give each language as one word, such as 'console'"
            )
    return names


def _located(session: Session, test: TestIdentity, path: str) -> str:
    start = os.path.dirname(test.file) if test.file else session.opened.start_folder
    path = os.path.join(start, path)
    if not os.path.isfile(path):
        raise FileNotFoundError(f"no file matches {one_line(path)}: give its path from the test's folder")
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _as_in_prysk(session: Session, ran: Finished) -> bytes:
    """Return the output with ``$TMPDIR`` for the temp folder, as prysk writes it."""
    # The sandbox's TMPDIR leads through a link, so a program may print either path.
    tmp = os.fsencode(session.launcher().folders.tmp)
    output = ran.output
    for path in sorted({tmp, os.path.realpath(tmp)}, key=len, reverse=True):
        output = output.replace(path, b"$TMPDIR")
    return output


def _lost_prose(transcript: Transcript, rewrites: Sequence[Rewrite]) -> str:
    for rewrite in rewrites:
        index = rewrite.lost_prose()
        if index is None:
            continue
        if is_prompt(transcript.lines[index]):
            cure = "If it is a command, write '$ ' alone as its prompt, in line with the others"
        elif is_mark(transcript.lines[index]):
            cure = "If it is a mark, move it out of this block"
        elif transcript.is_document:
            cure = "If it is a comment, put it after an empty line and just before a command"
        else:
            cure = "If it is a comment, don't indent it"
        return (
            f"{transcript.where(index)} is read as output, and an update would delete it, so none is made. "
            f"{cure}; if it is old output, delete it."
        )
    return ""


def _advice_on_values(transcript: Transcript, rewrites: Sequence[Rewrite], redactor: Redactor) -> str:
    """Name the lines of a cram file that would match if they had a placeholder."""
    found = []
    for rewrite in [] if transcript.is_document else rewrites:
        failure = rewrite.failure
        output = failure.output
        varying = [line for line in rewrite.new if line.position in output.values]
        old = {redactor.masked_key(decoded(failure.expected[at])): at for at in rewrite.dropped if varying}
        for line in varying:
            at = old.get(redactor.masked_key(decoded(printable(line.text))))
            redacted = output.redacted(line.position, lambda value: True)
            if at is not None and redacted != line.text:
                shown = one_line(shortened(decode(printable(redacted)), 200))
                found.append(f"{transcript.where(failure.top + at)}: {shown}")
    if not found:
        return ""
    return (
        "These lines differ only in a value that has a placeholder. If it changes from run to run, write:\n"
        + indented(first_few(found))
    )
