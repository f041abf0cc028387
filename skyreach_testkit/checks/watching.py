"""The ``with`` block of a check, which must not go unused or be left without its comparison."""

from __future__ import annotations

import contextlib
import enum
import os
from collections.abc import Collection, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

from ..files.nodes import HOME
from ..files.scan import Scan, has_wildcard, is_match, matching, scan
from ..settings.findings import Findings, Severity
from ..settings.outcome import Outcome
from ..storage.paths import SandboxPaths
from ..system import slashed
from ..text.arguments import StrPath, as_words
from ..text.diff import diff
from ..text.display import first_few, indented
from ..text.parsing import as_text

__unittest = __tracebackhide__ = True

_Yielded = TypeVar("_Yielded", covariant=True)


class BlockCheck(Protocol[_Yielded]):
    """What is checked around a block."""

    def begin(self) -> _Yielded: ...

    def compare(self) -> str:
        """Return the failure, or "" if all is as expected."""


class _Stage(enum.Enum):
    """How far a block has come."""

    MADE = enum.auto()
    ENTERED = enum.auto()
    LEFT = enum.auto()


class CheckedBlock(Generic[_Yielded]):
    """Runs a check around a ``with`` block. As a generator, it would add contextlib to the traceback."""

    def __init__(self, name: str, check: BlockCheck[_Yielded], findings: Findings) -> None:
        self._name = name
        self._check = check
        self._findings = findings
        self._stage = _Stage.MADE
        self._hidden_failure = ""
        findings.add(self._never_entered, Severity.OMISSION)
        findings.add(self._never_compared)

    def __enter__(self) -> _Yielded:
        self._stage = _Stage.LEFT  # If the beginning fails, that error says it all.
        yielded = self._check.begin()
        self._stage = _Stage.ENTERED
        return yielded

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._stage = _Stage.LEFT
        if error is None:
            if failure := self._check.compare():
                raise self._findings.failure(failure)
        elif Outcome.of(error) in (Outcome.ERROR, Outcome.FAILED):
            # The error goes on its way. But the test may catch it, as assertRaises does, and then pass.
            with contextlib.suppress(Exception):
                self._hidden_failure = self._hidden_failure or self._check.compare()

    def _never_entered(self) -> str:
        if self._stage is not _Stage.MADE:
            return ""
        return (
            f"{self._name} was never entered, so it checked nothing: "
            "put `with` before it, and run the commands inside its block"
        )

    def _never_compared(self) -> str:
        if self._stage is _Stage.ENTERED:
            return f"the block of {self._name} was never left, so it checked nothing: use a `with` statement"
        if self._hidden_failure:
            return (
                f"an exception left the block of {self._name}, which therefore didn't fail, although "
                f"{self._hidden_failure}\nCatch the exception inside the block, so that the check is made."
            )
        return ""


# What the checks of a with block share: reading the sandbox's files, and the test's globs for them.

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


# What a test's ignore= covers, and what it would need in order to cover more.

_FEW_NAMES = 10
_MOST_NAMES = 50


class Ignored:
    """The globs of one ``ignore=``. A folder's name ends in a slash, and the repo's own is empty."""

    def __init__(self, globs: Sequence[str]) -> None:
        self.globs = globs
        self._direct = _Globs(globs)
        # `logs/*` stays in its folder, or there would be no way to ask for that.
        whole = [glob for glob in globs if glob and glob.rpartition("/")[2] != "*"]
        self._folders = _Globs([_as_folder(glob) for glob in whole])

    def need_not_read(self, name: str) -> bool:
        """Tell whether this is an ignored file, or a folder that is ignored with all that is in it."""
        if not self.globs:
            return False
        if not name:  # A glob such as **/ fits the repo's empty name, but doesn't mean the whole repo.
            return not {".", "./", "**"}.isdisjoint(self.globs)
        return (self._folders if name.endswith("/") else self._direct).match(name)

    def covers(self, name: str) -> bool:
        """Tell whether a change to this file or folder is allowed."""
        if not self.globs:
            return False
        is_named = self._direct.match(name) or (name != HOME and self._direct.match(name.rstrip("/")))
        return is_named or any(map(self.need_not_read, [name, *parents(name)]))

    def widened(self, names: Iterable[str], new_folders: Collection[str]) -> list[str]:
        """Return globs that cover these names too, or none if that takes too many.

        A new folder stands for what is in it. So does an old one, if there would be more than a few names.
        """
        added = {next((each for each in parents(name)[::-1] if each in new_folders), name) for name in names}
        for depth in range(max(len(parents(name)) for name in added) - 1, 0, -1):
            if len(added) > _FEW_NAMES:
                added = {parents(name)[-depth - 1] if len(parents(name)) > depth else name for name in added}
        if len(added) > _MOST_NAMES or added & {"", HOME}:  # To ignore either would check nothing there.
            return []
        return [*self.globs, *sorted(added)]


class _Globs:
    """Some globs, of which none reaches from the repo into the home."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._exact = set(globs)
        self._wild = [glob for glob in globs if has_wildcard(glob)]

    def match(self, name: str) -> bool:
        in_home = name.startswith(HOME)
        return name in self._exact or any(
            glob.startswith(HOME) == in_home and is_match(glob, name) for glob in self._wild
        )


def _as_folder(glob: str) -> str:
    """Return a glob for the folders that ``glob`` covers whole."""
    stem = glob.removesuffix("/**").rstrip("/")
    return "" if stem == "." else f"{stem}/"


def parents(name: str) -> list[str]:
    """Return the folders that hold a path, innermost first, up to the repo or the home."""
    found = [name[: end + 1] for end in reversed(range(len(name) - 1)) if name[end] == "/"]
    return found if name.startswith(HOME) or not name else [*(each for each in found if each != "./"), ""]
