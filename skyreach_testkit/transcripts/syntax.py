"""The little that the kit knows of shell syntax: enough to join lines, and to explain a failure."""

import re
from collections.abc import Sequence

_QUOTED = re.compile(rb"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""")
_COMMENT = re.compile(rb"(?:^|[\s;&|()])#")
_HERE_DOCUMENT = re.compile(rb"""(?<!<)<<-?[ \t]*\\?["']?(?P<word>[^\s;&|<>()"'\d][^\s;&|<>()"']*)""")
# What dash says when it meets bash's language.
_COMPLAINT = re.compile(
    rb": (?:source|\[\[|shopt|declare|typeset|function|let|pushd|popd|mapfile|readarray|\w+\+=\S*): "
    rb"(?:not found|Permission denied)"  # dash says the second if PATH has a folder that it may not search.
    rb"|: (?:set|read|export): Illegal option|: Bad substitution|: unexpected operator|: bad trap"
    rb"""|: Syntax error: (?:"\(" unexpected|redirection unexpected|Bad for loop variable|Bad fd number)"""
)
# What it reads in another way, without a word.
_SILENT_FEATURE = re.compile(
    rb"\{\w+\.\.\w+\}|\{[\w./-]*,[\w,./-]*\}|&>|\$\{?(?:BASH|RANDOM|PIPESTATUS)|\becho -n?e|\$''"
)


def ends_in_backslash(line: bytes) -> bool:
    """Whether the shell would join the next line to this one."""
    backslashes = len(line) - len(line.rstrip(b"\\"))
    return backslashes % 2 == 1 and not _COMMENT.search(_QUOTED.sub(b"''", line))


def unfinished(command: Sequence[bytes]) -> str:
    """Explain why the shell would read on past this command, and how to fix it. Return "" if it wouldn't."""
    written = {line.lstrip(b"\t") for line in command}
    for line in command:
        for opening in _HERE_DOCUMENT.finditer(line):
            is_quoted = line[: opening.start()].count(b"'") % 2 or line[: opening.start()].count(b'"') % 2
            if opening["word"] not in written and not is_quoted:
                return "its here-document never ends: start each of its lines with '> ', the last one too"
    if ends_in_backslash(command[-1]):
        return "it ends in a backslash: start the line that continues it with '> '"
    return ""


def looks_like_bash(command: Sequence[bytes], output: bytes) -> bool:
    if _COMPLAINT.search(output):
        return True
    return any(_SILENT_FEATURE.search(_QUOTED.sub(b"''", line)) for line in command)
