"""What version 0.1 left on disk, and this version still has to recognise. Nothing new is written this way."""

import contextlib
import os
import stat
from collections.abc import Callable
from pathlib import Path

from ..system.writing import replace_file


def mend_ignore_file(base: str, text: bytes, is_ours: Callable[[str], bool]) -> None:
    """Put ``text`` into the base's ``.gitignore`` if 0.1 wrote it: as "*", or empty on a full disk.

    Beside the user's files it may be the user's too, so ``is_ours`` must accept every other name in the base.
    """
    path = f"{base}/.gitignore"
    with contextlib.suppress(OSError):
        status = os.lstat(path)
        is_short = stat.S_ISREG(status.st_mode) and status.st_size < len(text)
        is_old = is_short and Path(path).read_bytes() in (b"*\n", b"")
        if is_old and all(is_ours(name) for name in os.listdir(base) if name != ".gitignore"):
            replace_file(path, text, 0o644)


def short_link_target(companion: str) -> str:
    """Return where a sandbox's short link led in 0.1: to the temp folder, not to the companion itself."""
    return f"{companion}/tmp"
