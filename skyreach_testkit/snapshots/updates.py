"""Writes the files that the user keeps under version control: snapshots and transcripts.

``Updates`` is what ``SKYREACH_SNAPSHOTS=always`` writes for one test, and what it must not.
``update_file`` does the writing, for a proposed snapshot too.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ..files.tree import read_file
from ..record.secrets import Secrets, stand_ins
from ..settings.findings import Findings
from ..settings.identity import runner
from ..system import files
from ..system.writing import write_file
from ..text.arguments import MOST_COMPARED
from ..text.display import first_few, indented, one_line, shortened
from .redact import Redactor

EXPECTED_TO_FAIL = (
    "Nothing was written, because the test is marked as an expected failure, so its output is taken to be "
    "wrong. To store this output, remove the mark first."
)


@dataclass
class _Change:
    """One file that this test has updated."""

    before: bytes | None  # None if the update made the file.
    after: bytes


class Updates:
    """Writes one test's snapshots and transcripts, and takes that back if it fails on a stub's call."""

    def __init__(
        self, findings: Findings, secrets: Secrets, general_redactor: Callable[[], Redactor]
    ) -> None:
        """Start with no updates. ``general_redactor`` makes a redactor of the ``redactions`` setting."""
        self._findings = findings
        self._secrets = secrets
        self._general_redactor = general_redactor
        self._changes: dict[str, _Change] = {}

    def refusal_of_secrets(self, text: str) -> str:
        """Return why a redacted text must not be stored, or "" if it has no inherited secret."""
        self._secrets.notice(os.environ)
        hidden = self._secrets.hider_after(self._general_redactor().masked_key)(text)
        if hidden == text:
            return ""
        found = [mark for mark in stand_ins(hidden) if hidden.count(mark) > text.count(mark)]
        names = ", ".join(mark.strip("[$]") for mark in found) or "a variable"
        lines = [line for line in re.split("[\0\n]", hidden) if any(mark in line for mark in found)]
        return (
            f"this can't be stored, because it holds a secret from the inherited value of {names}:\n"
            f"{indented(one_line(shortened(line, 200)) for line in lines[:1])}\n"
            "Give the command a made-up value with command_env or env=, or hide it with redact()"
        )

    def write(
        self, path: str, data: bytes, placeholders: Iterable[str], based_on: bytes | None = None
    ) -> str:
        """Update the file and say so. Return why that was refused, or nothing.

        ``based_on`` is the content that ``data`` was made from, if it keeps a part of that.
        """
        if self._findings.has_failure():
            return "Nothing was written, because the test fails on a call to a stub: mend that first."
        before = content(path) if based_on is None else based_on
        os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            update_file(path, data, based_on=based_on)
        except Protected as refusal:
            return str(refusal)
        earlier = self._changes.get(path)
        # If someone else wrote between this test's two updates, taking back both would undo their work.
        if earlier is not None and earlier.after == before:
            before = earlier.before
        self._changes[path] = _Change(before, data)
        names = ", ".join(map(one_line, first_few(sorted(placeholders))))
        runner.announce(f"Updated {one_line(path)}. Placeholders written: {names or 'none'}")
        return ""

    def take_back(self) -> str:
        """Undo this test's updates, and return a line about each."""
        changes = self._changes
        self._changes = {}
        return "\n".join(_undo(path, change) for path, change in changes.items())


def _undo(path: str, change: _Change) -> str:
    name = one_line(path)
    try:
        update_file(path, change.before, based_on=change.after)
    except Changed:
        return f"{name} has changed since this test updated it, so it is left as it is."
    except (OSError, ValueError, Protected) as error:
        return f"The update of {name} could not be taken back: {error}"
    return f"The update of {name} was taken back, because the test fails."


# Replacing one file: in one step, and never over what another process has just written.

# One name for each folder, so that the next update there takes away what a killed one left.
DRAFT = ".skyreach-update.tmp"


class Protected(Exception):
    """The file is not the kit's to change. The message has the cure."""


class Changed(Protected):
    """The file no longer holds what an update was worked out from."""


def update_file(path: str, data: bytes | None, *, based_on: bytes | None = None) -> None:
    """Write atomically, or delete for None. An existing file keeps its mode, its owner and its group.

    With ``based_on``, raise ``Changed`` unless the file still holds exactly that.
    """
    old = _writable_status(path)
    with _draft_beside(path) as draft:
        with open(draft, "wb") as file:
            if old is not None and not files.copy_owner_and_mode(old, file.fileno()):
                raise Protected(
                    f"{one_line(path)} belongs to another user, and an update would take it from them: "
                    "run the update as that user"
                )
            file.write(data or b"")
        if based_on is not None and content(path) != based_on:
            raise Changed("The file changed while it ran, so nothing was written. Run the update again.")
        if data is None:
            os.unlink(path)
            os.unlink(draft)
        else:
            files.patiently(lambda: os.replace(draft, path))


def content(path: str) -> bytes | None:
    """Return the file's bytes, or None if there is no file."""
    try:
        return read_file(path, MOST_COMPARED)
    except FileNotFoundError:
        return None


@contextlib.contextmanager
def _draft_beside(path: str) -> Iterator[str]:
    """Keep other updates out of this file's folder, and yield a draft's path.

    The block's last step must rename or delete the draft, since that lets the next update in.
    """
    draft = os.path.join(os.path.dirname(path), DRAFT)
    with _locked_empty_file(draft) as lock:
        if not lock.held:
            # On a file system without locks, two writers must not share a draft.
            with contextlib.suppress(FileNotFoundError):
                os.unlink(draft)
            draft = f"{draft}.{os.urandom(6).hex()}"
            write_file(draft, b"", 0o666)
        try:
            yield draft
        except BaseException:
            with contextlib.suppress(OSError):
                # Ctrl-C may come just after the rename, when the name is free for another writer.
                if not lock.held or lock.is_at(draft):
                    os.unlink(draft)
            raise


def _writable_status(path: str) -> os.stat_result | None:
    """Return the file's status, or None if there is no file. Raise ``Protected`` if it is read-only."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    may_write = os.access(path, os.W_OK, effective_ids=os.access in os.supports_effective_ids)
    # The system lets root write anything, and lets anyone rename a file over a read-only one.
    if not status.st_mode & 0o222 or not may_write:
        raise Protected(f"{one_line(path)} is read-only, so nothing was written: make it writable first")
    return status


def _locked_empty_file(draft: str) -> files.Lock:
    """Create an empty draft and return its lock. Only the holder may write, rename or delete a draft."""
    while True:
        is_new = True
        try:
            files.patiently(lambda: write_file(draft, b"", 0o666))
        except FileExistsError:
            is_new = False
        try:
            lock = files.patiently(lambda: files.Lock(draft))
        except FileNotFoundError:
            continue
        try:
            if not lock.held:
                return lock
            # While this waited, the last holder may have renamed the file.
            if lock.is_at(draft):
                if is_new:
                    return lock
                os.unlink(draft)
        except BaseException:
            lock.release()
            raise
        lock.release()
