"""The little that the kit knows of shell syntax: enough to join lines, and to explain a failure."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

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


def _delimiters(line: bytes) -> Iterator[bytes]:
    """Yield the word that ends each here-document that this line opens."""
    for opening in _HERE_DOCUMENT.finditer(line):
        before = line[: opening.start()]
        # Quotes begin anew in a substitution, as in "$(cat <<EOF.
        parts = (before, before.rpartition(b"$(")[2])
        if any(part.count(b"'") % 2 == 0 and part.count(b'"') % 2 == 0 for part in parts):
            yield opening["word"]


def here_document_lines(command: Sequence[bytes]) -> set[int]:
    """Return the index of each line of the command that is inside a here-document which ends."""
    last = {line.lstrip(b"\t"): index for index, line in enumerate(command)}
    inside = set()
    awaited: deque[bytes] = deque()
    for index, line in enumerate(command):
        if not awaited:
            # What never ends is probably no here-document, but a shift or a part of a comment.
            awaited.extend(word for word in _delimiters(line) if last.get(word, 0) > index)
        elif line.lstrip(b"\t") == awaited[0]:
            awaited.popleft()
        else:
            inside.add(index)
    return inside


def unfinished(command: Sequence[bytes]) -> str:
    """Explain why the shell would read on past this command, and how to fix it. Return "" if it wouldn't."""
    written = {line.lstrip(b"\t") for line in command}
    if any(word not in written for line in command for word in _delimiters(line)):
        return "its here-document never ends: start each of its lines with '> ', the last one too"
    if ends_in_backslash(command[-1]):
        return "it ends in a backslash: start the line that continues it with '> '"
    return ""


def looks_like_bash(command: Sequence[bytes], output: bytes) -> bool:
    if _COMPLAINT.search(output):
        return True
    return any(_SILENT_FEATURE.search(_QUOTED.sub(b"''", line)) for line in command)
