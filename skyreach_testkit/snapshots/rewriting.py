"""Writes a file that the user keeps under version control: a snapshot or a transcript."""

import contextlib
import os
from collections.abc import Iterator

from ..files.reading import read_file
from ..system import files
from ..system.locks import Lock
from ..system.writing import write_file
from ..text.display import one_line
from ..text.limits import MOST_COMPARED

# One name for each folder, so that the next update there takes away what a killed one left.
DRAFT = ".skyreach-update.tmp"


class Protected(Exception):
    """The file is not the kit's to change. The message has the cure."""


class Changed(Protected):
    """The file no longer holds what an update was worked out from."""

    def __init__(self) -> None:
        super().__init__("The file changed while it ran, so nothing was written. Run the update again.")


def update_file(path: str, data: bytes, *, based_on: bytes | None = None) -> None:
    """Write atomically. A file that is already there keeps its mode, its owner and its group.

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
            file.write(data)
        if based_on is not None and content(path) != based_on:
            raise Changed
        files.patiently(lambda: os.replace(draft, path))


def remove_if_unchanged(path: str, *, based_on: bytes) -> None:
    """Delete a file that an update made. Raise ``Changed`` unless it still holds exactly ``based_on``."""
    with _draft_beside(path) as draft:
        if content(path) != based_on:
            raise Changed
        os.unlink(path)
        os.unlink(draft)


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
    # The system lets root write anything, and lets anyone rename a file over a read-only one.
    if not status.st_mode & 0o222 or not files.may_write(path):
        raise Protected(f"{one_line(path)} is read-only, so nothing was written: make it writable first")
    return status


def _locked_empty_file(draft: str) -> Lock:
    """Create an empty draft and return its lock. Only the holder may write, rename or delete a draft."""
    while True:
        is_new = True
        try:
            files.patiently(lambda: write_file(draft, b"", 0o666))
        except FileExistsError:
            is_new = False
        try:
            lock = files.patiently(lambda: Lock(draft))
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
