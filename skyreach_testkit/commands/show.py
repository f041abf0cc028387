"""``show``: all that is known of one kept sandbox, and how to run its test again."""

import argparse
import os
import re
import shutil
import sys

from ..files.scan import differences, scan
from ..record.format import Command, Record
from ..record.reader import read_log, read_record
from ..record.secrets import stand_ins
from ..sandbox.origin import rerun_command
from ..storage.place import Place
from ..text.display import counted, first_few, indented, one_line, quote, visible
from .common import Relocation, chosen_place, readable_age
from .kept import age_in_seconds

_IS_LAST_OF_COMMAND = re.compile(r"\[.* after [0-9.]+ s\]").fullmatch


def run(options: argparse.Namespace) -> int:
    place = chosen_place(options)
    record = read_record(place)
    moved = Relocation(place, record)
    summary = [
        f"Sandbox: {place.repo}",
        *([f"Test:    {record.test}"] if record.test else []),
        f"Outcome: {record.outcome}, {readable_age(age_in_seconds(place))} ago",
        *([f"Kept:    {record.keep_reason}"] if record.keep_reason else []),
        *([f"Record:  {record.problem}"] if record.problem else []),
    ]
    unfinished = [quote(*command.args) for command in record.commands if command.duration is None]
    log = read_log(place)
    sections = {
        "Failure": _without_repeats(record.failure or "", log).rstrip(),
        "Commands": log or ("" if record.problem else "none"),
        "Running when the record ends": "\n".join(unfinished),
        "Isolation": record.advice,
        **({} if record.problem else _file_sections(place, record)),
    }
    print("\n".join(map(one_line, summary)))
    for title, text in sections.items():
        if text:
            print(f"\n{title}:\n{indented([visible(text)])}".replace("\n  \n", "\n\n"))
    # Not indented past their first line: an argument may hold a newline.
    if record.rerun.args:
        gaps = "; ".join(_replacements(record.rerun.args))
        print(f"\nRerun the test{gaps and f' ({gaps})'}:\n  {_rerun_test(record, moved)}")
    if record.commands:
        last = record.commands[-1]
        print(f"\nRerun its last command in this sandbox{_gaps(last)}:\n  {_rerun_last(place, last, moved)}")
    return 0


def _without_repeats(failure: str, log: str) -> str:
    """A failed check shows its command's transcript, and the log has that too, less shortened."""
    logged, lines, start = set(log.split("\n")), list[str](), None
    for line in failure.split("\n"):
        if start is None and line.startswith("$ ") and line in logged:
            start = len(lines)
        elif start is not None and _IS_LAST_OF_COMMAND(line) and line in logged:
            del lines[start + 1 :]
            line, start = "[its output is under Commands]", None
        lines.append(line)
    return "\n".join(lines)


def _file_sections(place: Place, record: Record) -> dict[str, str]:
    now = scan(place.repo)
    if in_home := {name for name in record.written if name.startswith("~/")}:
        home = scan(place.home, "~/").fingerprints
        now.fingerprints.update({name: home[name] for name in in_home & home.keys()})
    before = {name: it for name, it in (record.layout | record.written).items() if name not in now.unchecked}
    changed = differences(before, now.fingerprints)
    lines = [f"?        {line}" for line in now.why_unchecked()]
    lines += [f"{kind:8} {one_line(name)}" for kind, names in changed.items() for name in names]
    diffs = [
        found.text
        for name, found in record.diffs.items()
        if found.digest == now.fingerprints.get(name, "").partition(":")[2]
    ]
    title = "Files that differ from the layout" + " and from what the test wrote" * bool(record.written)
    return {
        "Files that the test wrote": "\n".join(first_few(sorted(map(one_line, record.written)), 200)),
        title: "\n".join(first_few(lines, 200)) or "none",
        "Diffs": "\n\n".join(diffs),
    }


def _python() -> str:
    """The shortest word that starts this very interpreter."""
    names = [name for name in ("python", "python3") if shutil.which(name) == sys.executable]
    return names[0] if names else sys.executable


def _rerun_test(record: Record, moved: Relocation) -> str:
    folder = moved.path(record.rerun.cwd)
    args = [moved.path(arg) for arg in record.rerun.args]
    command = rerun_command(_python(), args, moved.path(record.rerun.import_root or ""), folder)
    needs_cd = folder != os.getcwd() and os.path.isdir(folder)
    return f"(cd {quote(folder)} && {command})" if needs_cd else command


def _rerun_last(place: Place, command: Command, moved: Relocation) -> str:
    args = [moved.path(arg) for arg in command.args]
    if not os.path.exists(args[0]) or os.path.basename(args[0]) in command.stubs:
        args[0] = os.path.basename(args[0])  # It is installed elsewhere on this machine.
    if command.cwd:
        args = ["sh", "-c", 'cd "./$0" && exec "$@"', command.cwd, *args]
    line = quote(_python(), "-m", "skyreach_testkit", "shell", place.repo, "--", *args)
    if text := _pasteable_input(command):
        feed = ["%s\\n", *text[:-1].split("\n")] if text.endswith("\n") else ["%s", text]
        return f"{quote('printf', *feed)} | {line}"
    # The test gave it an empty stdin. On the user's terminal it would wait.
    return line if command.input_size else f"{line} < /dev/null"


def _pasteable_input(command: Command) -> str:
    return command.input if command.input and "\0" not in command.input else ""


def _replacements(words: list[str]) -> list[str]:
    return [f"replace {name} with its value" for name in stand_ins(" ".join(words))]


def _gaps(command: Command) -> str:
    """What the line lacks. It goes in the heading, since zsh takes a pasted comment for arguments."""
    text = _pasteable_input(command)
    gaps = [f"export {one_line(', '.join(command.withheld_env))} first"] if command.withheld_env else []
    gaps += _replacements([command.cwd, *command.args[1:], text])
    if command.input_size and not text:
        gaps.append(f"its {counted(command.input_size, 'byte')} of input can't be repeated")
    return f" ({'; '.join([*gaps, 'without isolation'])})"
