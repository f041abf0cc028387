"""Sets up the checks that watch a sandbox's files around a ``with`` block."""

import os
from collections.abc import Iterable, Mapping

from ..checks.changes import Changes, CheckedBlock, ExpectedChanges, NoChanges
from ..text.arguments import StrPath
from .session import Session

__unittest = __tracebackhide__ = True


def changes_block(
    session: Session, expected: Mapping[str, Iterable[StrPath]], ignore: Iterable[StrPath], home: bool
) -> CheckedBlock[Changes]:
    """Return the block of ``assert_changes``. ``expected`` has the keys created, modified and deleted."""
    paths = session.opened.paths
    if not os.path.isdir(paths.repo):
        session.open_paths()  # In a sandbox that has been removed, nothing would ever be seen to change.
    return CheckedBlock("assertChanges", ExpectedChanges(paths, expected, ignore, home), session.findings)


def unchanged_block(session: Session, ignore: Iterable[StrPath], times: bool = False) -> CheckedBlock[None]:
    """Return the block of ``assert_unchanged``."""
    # Made now, so that what the first command sets up in the home isn't taken for the block's doing.
    run_git = session.launcher().ask_git
    check = NoChanges(
        session.opened.paths, ignore, run_git, lambda: session.surroundings().made_in_home, times
    )
    return CheckedBlock("assertUnchanged", check, session.findings)
