"""What the checks of a ``with`` block share: reading the sandbox's files, and the test's globs for them."""

import os
from collections.abc import Iterable, Sequence

from ..files.globs import matching
from ..files.plan import HOME
from ..files.scan import Scan, scan
from ..storage.sandbox_paths import SandboxPaths
from ..system import slashed
from ..text.arguments import StrPath, as_words
from ..text.diff import diff
from ..text.display import first_few, indented
from ..text.parsing import as_text
from .ignoring import Ignored

__unittest = __tracebackhide__ = True

MOST_DIFFS = 5


def checked_globs(paths: SandboxPaths, globs: Iterable[StrPath], what: str) -> list[str]:
    """Return the test's globs, each relative to the repo or starting with ``~/``."""
    return [_relative(paths, slashed.of(glob)) for glob in as_words(globs, what)]


def _relative(paths: SandboxPaths, glob: str) -> str:
    """Rewrite one glob to start at the repo or at ``~/``. Refuse one that leaves the sandbox."""
    if glob in (paths.home, paths.repo):
        glob += "/"
    if glob.startswith(f"{paths.home}/"):
        return HOME + glob.removeprefix(f"{paths.home}/")
    if glob in ("./", f"{paths.repo}/"):
        return "./"
    glob = glob.removeprefix(f"{paths.repo}/")
    if slashed.isabs(glob) or ".." in glob.split("/"):
        raise ValueError(f"the pattern {glob!r} is outside the sandbox: give it from the repo, or from '~/'")
    return glob if f"{glob}/".startswith(f"./{HOME}") else glob.removeprefix("./")


def matches(globs: Sequence[str], names: set[str]) -> list[set[str]]:
    """Return the names that each glob matches. ``**`` doesn't reach from the repo into the home."""
    in_home = {name for name in names if name.startswith(HOME)}
    in_repo = names - in_home
    return [matching(glob, in_home if glob.startswith(HOME) else in_repo) for glob in globs]


def name_in_repo(relative: str) -> str:
    """Put ``./`` before a path in a folder of the repo that is named "~", to tell it from the home.

    A program that doesn't expand "~" makes such a folder.
    """
    return f"./{relative}" if relative.startswith(HOME) else relative


def absolute(paths: SandboxPaths, name: str) -> str:
    return paths.home + name[1:] if name.startswith(HOME) else f"{paths.repo}/{name}"


def scan_sandbox(
    paths: SandboxPaths,
    git_globs: Sequence[str],
    ignored: Ignored,
    *,
    with_home: bool,
    only_if_small: Sequence[str] = (),
) -> Scan:
    """Scan the repo, and the home if asked. Raise ``ValueError`` if a file can't be compared."""
    found = scan(
        paths.repo, "", git_globs, only_if_small, lambda name: ignored.need_not_read(name_in_repo(name))
    )
    if os.path.isdir(f"{paths.repo}/{HOME}"):
        as_read, found = found, Scan()
        found.add(as_read, name_in_repo)
    if with_home:
        found.add(scan(paths.home, HOME, git_globs, only_if_small, ignored.need_not_read))
    for name in list(filter(ignored.covers, found.unchecked)):
        del found.unchecked[name]
    if found.unchecked:
        lines = indented(first_few(found.why_unchecked()))
        raise ValueError(f"not all files can be checked; remove these, or name them in ignore=\n{lines}")
    return found


def detail(name: str, before: Scan, after: Scan) -> str:
    """Return what follows the name of a changed file in a failure: a new kind or mode, and a diff."""
    old_kind, _, old_digest = before.fingerprints.get(name, "").partition(":")
    new_kind, _, new_digest = after.fingerprints.get(name, "").partition(":")
    kinds = f" ({old_kind} -> {new_kind})" if old_kind and new_kind and old_kind != new_kind else ""
    old_mode, new_mode = before.modes.get(name), after.modes.get(name)
    if not kinds and old_mode is not None and new_mode is not None and old_mode != new_mode:
        kinds = f" (mode {old_mode:03o} -> {new_mode:03o})"
    if old_digest == new_digest:
        return kinds
    old = as_text(before.contents.get(name)) if old_kind else ""
    new = as_text(after.contents.get(name)) if new_kind else ""
    if old is None or new is None:
        return f"{kinds} (no diff: binary, large or unreadable)"
    return kinds if old == new else f"{kinds}\n{indented([diff(old, new, 'before', 'after', most=15)])}"
