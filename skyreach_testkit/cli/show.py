"""``list`` and ``show``: a line for each kept sandbox, and all that is known of one."""

import argparse
import json
import os
import re
import shutil
import sys
from pathlib import PureWindowsPath
from typing import Any

from ..files.scan import differences, scan
from ..record.format import Command, FoundRecord, Record, name_digest, read_log, read_record
from ..record.secrets import Secrets, stand_ins
from ..settings.identity import rerun_command
from ..storage.paths import SandboxPaths
from ..system import features, files, programs, slashed
from ..text.display import counted, first_few, indented, one_line, quote, visible
from .common import (
    PresentPaths,
    age_in_seconds,
    base_of,
    chosen_sandbox,
    full_name,
    is_from_windows,
    kept_sandboxes,
    outcome_label,
    readable_age,
    readable_size,
    size_in_bytes,
)

# How a command's part of the log ends in a record that has no ``last_line``. It must never change.
_OLD_LAST_LINE = re.compile(r"\[.* after [0-9.]+ s\]")
_MOST_FILES_SHOWN = 200


# list


def list_all(options: argparse.Namespace) -> int:
    base = base_of(options)
    found = [_as_data(paths) for paths in kept_sandboxes(base)]
    if options.json:
        print(json.dumps(found, indent=2))
    elif found:
        _print_table(found)
    else:
        print(f"No kept sandboxes in {one_line(base)}")
    return 0


def _as_data(paths: SandboxPaths) -> dict[str, Any]:
    record = read_record(paths)
    return {
        "name": full_name(paths),
        "path": paths.repo,
        "test": record.test or None,
        "outcome": outcome_label(record),
        "age_seconds": round(age_in_seconds(paths), 3),
        "size_bytes": size_in_bytes(paths.repo, paths.companion),
        "problem": record.problem or None,
    }


def _print_table(found: list[dict[str, Any]]) -> None:
    rows = [("NAME", "TEST", "OUTCOME", "AGE", "SIZE", "")]
    for each in found:
        age, size = readable_age(each["age_seconds"]), readable_size(each["size_bytes"])
        rows.append((each["name"], each["test"] or "?", each["outcome"], age, size, each["problem"] or ""))
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


# show


def run(options: argparse.Namespace) -> int:
    paths = chosen_sandbox(options)
    record = read_record(paths)
    sections = _sections(paths, record)
    for line in _summary(paths, record):
        print(one_line(line))
    for title, text in sections.items():
        if text:
            print(f"\n{title}:\n{indented([visible(text)])}".replace("\n  \n", "\n\n"))
    _print_reruns(paths, record)
    return 0


def _summary(paths: SandboxPaths, record: FoundRecord) -> list[str]:
    lines = [f"Sandbox: {paths.repo}"]
    if record.test:
        lines.append(f"Test:    {record.test}")
    lines.append(f"Outcome: {outcome_label(record)}, {readable_age(age_in_seconds(paths))} ago")
    if record.keep_reason:
        lines.append(f"Kept:    {record.keep_reason}")
    if record.problem:
        lines.append(f"Record:  {record.problem}")
    return lines


def _sections(paths: SandboxPaths, record: FoundRecord) -> dict[str, str]:
    """Return the text to print under each title. The caller leaves out the empty ones."""
    log = read_log(paths)
    unfinished = [quote(*command.args) for command in record.commands if command.duration is None]
    sections = {
        "Failure": _failure_without_repeats(record, log).rstrip(),
        "Commands": log,
        "Running when the record ends": "\n".join(unfinished),
        "Isolation": record.advice or "",
    }
    if not record.problem:
        sections["Commands"] = log or "none"
        sections.update(_file_sections(paths, record))
    return sections


def _print_reruns(paths: SandboxPaths, record: Record) -> None:
    # Not indented past their first line: an argument may hold a newline.
    moved = PresentPaths(paths, record)
    if record.rerun.args:
        gaps = _in_brackets(_replacements(record.rerun.args))
        print(f"\nRerun the test{gaps}:\n  {_rerun_test(record, moved)}")
    if record.commands and features.has("shell"):
        last = record.commands[-1]
        gaps = _in_brackets(_gaps(last, record))
        print(f"\nRerun its last command in this sandbox{gaps}:\n  {_rerun_last(paths, record, moved)}")


def _failure_without_repeats(record: Record, log: str) -> str:
    """Return the failure without the output of commands, which the log shows in more detail."""
    logged = set(log.split("\n"))
    first_lines = {line for line in logged if line.startswith("$ ")}
    last_lines = {command.last_line for command in record.commands if command.last_line}
    if not last_lines:
        last_lines = {line for line in logged if _OLD_LAST_LINE.fullmatch(line)}
    lines: list[str] = []
    output_start = None
    for line in (record.failure or "").split("\n"):
        lines.append(line)
        if output_start is None:
            if line in first_lines:
                output_start = len(lines)
        elif line in last_lines and line in logged:
            lines[output_start:] = ["[its output is under Commands]"]
            output_start = None
    return "\n".join(lines)


def _file_sections(paths: SandboxPaths, record: Record) -> dict[str, str]:
    """Return the sections about the files that the test wrote and that its commands changed."""
    now = scan(paths.repo)
    if in_home := {name for name in record.written if name.startswith("~/")}:
        home = scan(paths.home, "~/")
        now.fingerprints.update(
            {name: home.fingerprints[name] for name in in_home & home.fingerprints.keys()}
        )
        now.modes.update(home.modes)
    for name in list(now.fingerprints):
        if shown := record.hidden_names.get(name_digest(name)):
            now.fingerprints[shown] = now.fingerprints.pop(name)
    at_first = record.layout | record.written
    before = {name: fingerprint for name, fingerprint in at_first.items() if name not in now.unchecked}
    modes = record.modes if record.repo == paths.repo else {}  # An archive may not have kept them.
    after = now.fingerprints
    if is_from_windows(record) or not files.HAS_EXECUTABLE_BIT:
        before, after = _without_executables(before), _without_executables(after)
    changed = differences(before, after, modes, now.modes)
    new_modes = {
        name: f" (mode {modes[name]:03o} -> {now.modes[name]:03o})"
        for name in changed["modified"]
        if name in modes and now.modes.get(name, modes[name]) != modes[name]
    }
    lines = [f"?        {line}" for line in now.why_unchecked()]
    lines += [
        f"{kind:8} {one_line(name)}{new_modes.get(name, '')}"
        for kind, names in changed.items()
        for name in names
    ]
    diffs = []
    for name, stored in record.diffs.items():
        _, _, digest = now.fingerprints.get(name, "").partition(":")
        if stored.digest == digest:
            diffs.append(stored.text)
    # A test that was killed has left no word of the secrets in the names of new files.
    secrets = Secrets(record.project, is_public=lambda value: False)
    lines = [secrets.scrub(line) for line in first_few(lines, _MOST_FILES_SHOWN)]
    written = sorted(one_line(name) for name in record.written)
    title = "Files that differ from the layout" + (" and from what the test wrote" if written else "")
    return {
        "Files that the test wrote": "\n".join(first_few(written, _MOST_FILES_SHOWN)),
        title: "\n".join(lines) or "none",
        "Diffs": "\n\n".join(diffs),
    }


def _without_executables(fingerprints: dict[str, str]) -> dict[str, str]:
    """Return the fingerprints as Windows would have them, where no file is marked as executable."""
    return {name: each.replace("executable:", "file:") for name, each in fingerprints.items()}


def _python() -> str:
    """Return the shortest word that starts this very interpreter."""
    for name in ("python", "python3"):
        if slashed.folded(shutil.which(name) or "") == slashed.folded(sys.executable):
            return name
    return sys.executable


def _rerun_test(record: Record, moved: PresentPaths) -> str:
    folder = moved.path(record.rerun.cwd)
    args = [moved.path(arg) for arg in record.rerun.args]
    command = rerun_command(_python(), args, moved.path(record.rerun.import_root or ""), folder)
    needs_cd = slashed.folded(folder) != slashed.folded(os.getcwd()) and os.path.isdir(folder)
    return programs.in_folder(folder, command) if needs_cd else command


def _rerun_last(paths: SandboxPaths, record: Record, moved: PresentPaths) -> str:
    """Return a shell line that runs the last command again in the kept sandbox."""
    command = record.commands[-1]
    program, *rest = [moved.path(arg) for arg in command.args]
    if is_from_windows(record) and not os.path.exists(program):
        program = PureWindowsPath(program).stem  # Without .exe or .cmd.
    elif not os.path.exists(program) or os.path.basename(program) in command.stubs:
        program = os.path.basename(program)  # It is installed elsewhere on this machine.
    args = [program, *rest]
    if command.cwd:
        args = ["sh", "-c", 'cd "./$0" && exec "$@"', command.cwd, *args]
    line = quote(_python(), "-m", "skyreach_testkit", "shell", paths.repo, "--", *args)
    if text := _pasteable_input(command):
        return f"{_printf(text)} | {line}"
    # The test gave it an empty stdin. On the user's terminal it would wait.
    return line if command.input_size else f"{line} < /dev/null"


def _printf(text: str) -> str:
    """Return a shell command that prints exactly this text."""
    if text.endswith("\n"):
        lines = text.removesuffix("\n").split("\n")
        return quote("printf", "%s\\n", *lines)
    return quote("printf", "%s", text)


def _pasteable_input(command: Command) -> str:
    return command.input if command.input and "\0" not in command.input else ""


def _replacements(words: list[str]) -> list[str]:
    """Return an instruction for each secret that was hidden in these words."""
    return [f"replace {name} with its value" for name in stand_ins(" ".join(words))]


def _gaps(command: Command, record: Record) -> list[str]:
    """List how the line that reruns a command differs from the original.

    These go in the heading, since zsh takes a pasted comment for arguments.
    """
    text = _pasteable_input(command)
    gaps = []
    if command.withheld_env:
        gaps.append(f"export {one_line(', '.join(command.withheld_env))} first")
    gaps += _replacements([command.cwd, *command.args[1:], text])
    if command.input_size and not text:
        gaps.append(f"its {counted(command.input_size, 'byte')} of input can't be repeated")
    if command.stubs:
        gaps.append(f"the stubs' names refuse to run: {one_line(', '.join(command.stubs))}")
    if record.builds:
        gaps.append("it uses the kept build, so a fix shows only when you rerun the test")
    if not record.isolated:
        gaps.append("without isolation")
    return gaps


def _in_brackets(remarks: list[str]) -> str:
    return f" ({'; '.join(remarks)})" if remarks else ""
