"""``assertChanges`` and ``assertUnchanged``, which check what a ``with`` block does to the sandbox's files.

Each scans the files before and after its block, and compares the two scans. A scan names a file from the
repo, or from ``~/`` if it is in the home. A folder's name ends in a slash, and the repo's own is empty.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..environment.inheritance import XDG_FOLDERS
from ..files.nodes import HOME
from ..files.scan import Scan, differences, is_match, matching, scan
from ..files.tree import is_within
from ..git import state as git_state
from ..git.state import GitState, RunGit
from ..settings.findings import Findings, Severity
from ..settings.outcome import Outcome
from ..storage.paths import SandboxPaths
from ..system import slashed
from ..text.arguments import StrPath, as_words, is_glob
from ..text.diff import diff
from ..text.display import first_few, hidden, indented, one_line
from ..text.parsing import as_text

_MOST_DIFFS = 5
_FEW_NAMES = 10
_MOST_NAMES = 50
_GIT_OBJECTS = ["**/.git/objects/**", "~/**/.git/objects/**"]  # Large ones needn't be read.
_LEADING_ELSEWHERE = ("commondir", "objects/info/alternates")  # Of a linked work tree, and a shared clone.
_HOOK_VERBS = {"created": "new", "modified": "changed", "deleted": "deleted"}


# The with block, which must not go unused, or be left without its comparison.


class CheckedBlock:
    """Runs a check around a ``with`` block. As a generator, it would add contextlib to the traceback."""

    def __init__(self, name: str, check: ExpectedChanges | NoChanges, findings: Findings) -> None:
        self._name = name
        self._check = check
        self._findings = findings
        self._was_entered = self._is_open = False
        self._hidden_failure = ""
        findings.add(self._never_entered, Severity.OMISSION)
        findings.add(self._never_compared)

    def __enter__(self) -> Any:
        self._was_entered = True  # If the beginning fails, that error says it all.
        yielded = self._check.begin()
        self._is_open = True
        return yielded

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        self._is_open = False
        if error is None:
            if failure := self._check.compare():
                raise self._findings.failure(failure)
        elif Outcome.of(error) in (Outcome.ERROR, Outcome.FAILED):
            # The error goes on its way. But the test may catch it, as assertRaises does, and then pass.
            with contextlib.suppress(Exception):
                self._hidden_failure = self._hidden_failure or self._check.compare()

    def _never_entered(self) -> str:
        if self._was_entered:
            return ""
        return (
            f"{self._name} was never entered, so it checked nothing: "
            "put `with` before it, and run the commands inside its block"
        )

    def _never_compared(self) -> str:
        if self._is_open:
            return f"the block of {self._name} was never left, so it checked nothing: use a `with` statement"
        if self._hidden_failure:
            return (
                f"an exception left the block of {self._name}, which therefore didn't fail, although "
                f"{self._hidden_failure}\nCatch the exception inside the block, so that the check is made."
            )
        return ""


# The two folders that a block watches.


class Areas:
    """The repo and the home, as they are when a block is made. The test may have moved the home."""

    def __init__(self, paths: SandboxPaths, homes_used: Sequence[str], moved: Mapping[str, str]) -> None:
        """``homes_used`` gains the home of each command that starts. ``moved`` has the test's folders."""
        self.repo, self.companion, self.private_home = paths.repo, paths.companion, paths.home
        self.tilde = paths.home  # What ``~`` stands for in a glob.
        with contextlib.suppress(ValueError):  # The real home is never read.
            self.tilde = paths.moved_home() or paths.home
        # The folder whose files have names that start with ``~/``. No file may have two names.
        self.home = paths.home if self._is_in(self.tilde, paths.home) else self.tilde
        # Each XDG folder that the test has put elsewhere, with the name of its usual place in the home.
        self.elsewhere = {
            moved[variable]: f"{HOME}{usual}/"
            for variable, usual in XDG_FOLDERS.items()
            if variable in moved and not self._is_in(moved[variable], self.home, paths.home)
        }
        self._homes_used, self._used_before = homes_used, len(homes_used)

    def require_watched_homes(self, ignored: _Ignored) -> None:
        """Raise if a command of the block had a home whose changes wouldn't be seen."""
        for home in self._homes_used[self._used_before :]:
            if (
                os.path.isdir(home)
                and not self._is_in(home, self.home, self.private_home)
                and not ignored.covers(HOME)
            ):
                raise ValueError(
                    f"a command in the block had HOME={one_line(home)}, but the block watches "
                    f"{one_line(self.home)}: move HOME to a temporary folder before the block, with "
                    "sandbox.env, or pass ignore=['~/']"
                )

    def _is_in(self, folder: str, *homes: str) -> bool:
        return any(is_within(folder, area, follow_links=True) for area in (self.repo, *homes))


# assertChanges: the files that changed must be those that the test names.


@dataclass
class Changes:
    """What the block of an ``assertChanges`` did, apart from what it ignores.

    The lists fill when the block ends, and hold sorted, absolute paths.

    :ivar created: The new files, and the new folders that a glob names.
    :ivar modified: Those whose content or mode changed.
    :ivar deleted: Those that went.
    """

    created: list[Path] = field(default_factory=list)
    modified: list[Path] = field(default_factory=list)
    deleted: list[Path] = field(default_factory=list)


class ExpectedChanges:
    """The globs of one ``assertChanges``, and the files as they were when its block began."""

    def __init__(
        self,
        areas: Areas,
        expected: Mapping[str, Iterable[StrPath]],
        ignore: Iterable[StrPath],
        watch_home: bool,
    ) -> None:
        """Check the globs. ``expected`` has the keys created, modified and deleted."""
        self._areas = areas
        self._expected = {kind: _checked_globs(areas, globs, kind) for kind, globs in expected.items()}
        self._ignored = _Ignored(_checked_globs(areas, ignore, "ignore"))
        named = [glob for globs in self._expected.values() for glob in globs]
        self._git_globs = [glob for glob in named if "/.git/" in f"/{glob}/"]
        self._watch_home = watch_home or any(glob.startswith(HOME) for glob in (*named, *self._ignored.globs))
        self._before = Scan()
        self._changes = Changes()

    def begin(self) -> Changes:
        self._before = self._scan()
        return self._changes

    def compare(self) -> str:
        """Return what went against the globs, or nothing."""
        before, after = self._before, self._scan()
        unexpected: list[str] = []
        unmatched: list[str] = []
        expected: list[str] = []
        found = differences(before.fingerprints, after.fingerprints, before.modes, after.modes)
        folders = differences(_folder_modes(before), _folder_modes(after))
        for kind, changed in found.items():
            files = set(itertools.filterfalse(self._ignored.covers, changed))
            with_folders = files.union(itertools.filterfalse(self._ignored.covers, folders[kind]))
            matches = [
                _names_matching(glob, with_folders if glob.endswith("/") else files)
                for glob in self._expected[kind]
            ]
            names = files.union(*matches)
            absolute = sorted((_absolute(self._areas, name) for name in names), key=_by_parts)
            getattr(self._changes, kind).extend(map(Path, absolute))
            stray = names.difference(*matches)
            for name in sorted(stray):
                detail = _detail(name, before, after) if len(unexpected) < _MOST_DIFFS else ""
                unexpected.append(f"{kind} {one_line(name)}{detail}")
            expected += [f"{kind} {one_line(name)}" for name in sorted(names - stray)]
            unmatched += [
                f"{kind} {one_line(glob)}" + self._hint(glob, with_folders)
                for glob, matched in zip(self._expected[kind], matches, strict=True)
                if not matched
            ]
        if not unexpected and not unmatched:
            return ""
        sections = {
            "Happened, but not expected:": unexpected,
            "Expected, but didn't happen:": unmatched,
            "As expected:": expected,
        }
        return "the changes on disk are not the expected ones\n" + "\n".join(
            f"{title}\n{indented(first_few(lines))}" for title, lines in sections.items() if lines
        )

    def _scan(self) -> Scan:
        return _scan_sandbox(self._areas, self._git_globs, self._ignored, with_home=self._watch_home)

    def _hint(self, glob: str, names: set[str]) -> str:
        """Return advice for a glob that matched none of these changed names, or nothing."""
        if self._ignored.covers(glob):
            return " (ignore= covers it, so no change to it is seen)"
        folder = glob.rstrip("/") + "/"
        if not any(name.startswith(folder) for name in names):
            return ""
        return one_line(f" (for the folder itself, write {folder}, and for the files in it, {folder}**)")


def _folder_modes(scan: Scan) -> dict[str, str]:
    # The home itself is left out, since the kit makes it for the first command.
    return {name: str(mode) for name, mode in scan.modes.items() if name.endswith("/") and name != HOME}


def _by_parts(path: str) -> str:
    """Return a key that sorts paths as ``Path`` objects sort, at a fraction of the cost."""
    return path.replace("/", "\0")


# assertUnchanged: nothing may change, neither in the files nor in what a git repository means.


@dataclass(frozen=True)
class _State:
    """The sandbox at one moment."""

    files: Scan
    repositories: dict[str, GitState]  # By the name of the git folder.


def _names_in(files: Scan) -> set[str]:
    """Return all that is known to be there, whether or not it was read."""
    return {*files.modes, *files.fingerprints, *files.skipped}


class _Change(NamedTuple):
    """One line of the failure."""

    name: str  # What a glob in ``ignore`` has to match.
    words: str
    has_diff: bool = False


class NoChanges:
    """One ``assertUnchanged``, and the sandbox as it was when its block began."""

    def __init__(
        self,
        areas: Areas,
        ignore: Iterable[StrPath],
        run_git: RunGit,
        times: bool,
    ) -> None:
        """Check the globs."""
        self._areas = areas
        self._ignored = _Ignored(_checked_globs(areas, ignore, "ignore"))
        self._run_git = run_git
        self._times = times
        self._before = _State(Scan(), {})

    def begin(self) -> None:
        self._before = self._read()
        if self._times:
            _wait_for_a_new_file_time(self._areas.companion)

    def compare(self) -> str:
        """Return what changed, or nothing."""
        before = self._before
        after = self._read()
        changes = _changes(before, after, self._times)
        found = [change for change in changes if not self._ignored.covers(change.name)]
        if not found:
            return ""
        lines = []
        for number, change in enumerate(found):
            is_shown = change.has_diff and number < _MOST_DIFFS
            lines.append(change.words + (_detail(change.name, before.files, after.files) if is_shown else ""))
        message = f"the block had to change nothing, but it did:\n{indented(first_few(lines))}"
        globs = self._ignored.widened(
            [change.name for change in found], _names_in(after.files) - _names_in(before.files)
        )
        return f"{message}\nTo allow that, write ignore={globs!r}" if globs else message

    def _read(self) -> _State:
        files = _scan_sandbox(self._areas, ["**"], self._ignored, with_home=True, only_if_small=_GIT_OBJECTS)
        heads = [name for name in (*files.modes, *files.skipped) if os.path.basename(name) == "HEAD"]
        repositories = {}
        for name in (head.removesuffix("HEAD") for head in heads):
            folder = _absolute(self._areas, name).rstrip("/")
            if name in self._before.repositories and _is_same_git_folder(name, self._before.files, files):
                repositories[name] = self._before.repositories[name]
            # One that git can't read is compared file by file.
            elif git_state.has_git_storage(folder) and (state := git_state.read_state(folder, self._run_git)):
                repositories[name] = state
        return _State(files, repositories)


def _is_same_git_folder(folder: str, before: Scan, after: Scan) -> bool:
    """Tell whether git would surely read the same as before, so that it needn't be asked again.

    That needs each file to have been read and to be the same, and none that leads git to another folder.
    """
    return all(
        name.removeprefix(folder) not in _LEADING_ELSEWHERE
        and name in before.modes  # A link isn't, nor is what was ignored.
        and before.modes[name] == after.modes.get(name)
        and (name.endswith("/") or before.fingerprints.get(name, "unread") == after.fingerprints.get(name))
        for name in _names_in(before) | _names_in(after)
        if name.startswith(folder)
    )


def _wait_for_a_new_file_time(folder: str) -> None:
    """Return once a file that is written gets a later time than any so far.

    File times move in steps of some milliseconds, or even seconds, and a rewrite within a step wouldn't show.
    """
    first = _time_of_a_new_file(folder)
    while _time_of_a_new_file(folder) == first:
        time.sleep(0.001)


def _time_of_a_new_file(folder: str) -> int:
    # Not of one that is written again and again: Windows may update its time only when it is closed.
    with tempfile.TemporaryFile(dir=folder) as probe:
        return os.fstat(probe.fileno()).st_mtime_ns


def _changes(before: _State, after: _State, times: bool) -> Iterator[_Change]:
    """Yield every difference between two states: in git's state, files, folders, modes and times."""
    yield from _repository_changes(before.repositories, after.repositories)
    kept = before.repositories.keys() & after.repositories.keys()
    summarised = before.repositories.keys() ^ after.repositories.keys()

    def inside_git(name: str) -> str | None:
        """The rest of the name, after the innermost git folder that was there all along."""
        folder = next((folder for folder in _parents(name) if folder in kept), None)
        return None if folder is None else name.removeprefix(folder)

    def counts(name: str) -> bool:
        if name in summarised or not summarised.isdisjoint(_parents(name)):
            return False
        rest = inside_git(name)
        return rest is None or not (git_state.is_storage(rest) or rest.endswith("/"))

    changed = differences(before.files.fingerprints, after.files.fingerprints)
    for kind, names in changed.items():
        for name in filter(counts, names):
            if (inside_git(name) or "").startswith("hooks/"):
                yield _Change(name, f"{_HOOK_VERBS[kind]} git hook {one_line(name)}")
            else:
                yield _Change(name, f"{kind} {one_line(name)}", has_diff=True)
    reported = set(changed["modified"])
    for change in _folder_and_mode_changes(before, after):
        if counts(change.name) and change.name not in reported:
            reported.add(change.name)
            yield change
    for name in sorted(before.files.times.keys() & after.files.times.keys() - reported) if times else ():
        if before.files.times[name] != after.files.times[name] and counts(name):
            rest = inside_git(name)
            if rest is None or git_state.is_edited_by_hand(rest):
                yield _Change(name, f"rewrote or touched {one_line(name)}")


def _repository_changes(before: dict[str, GitState], after: dict[str, GitState]) -> Iterator[_Change]:
    """Yield the git repositories that came or went, and what changed in the others."""
    for folder in sorted({*before, *after}):
        if folder not in before:
            yield _Change(folder, f"new git repository {one_line(folder)}")
        elif folder not in after:
            yield _Change(folder, f"deleted or damaged the git repository {one_line(folder)}")
        else:
            where = "git" if folder == ".git/" else f"git, in {one_line(folder)}"
            for change in git_state.changes(before[folder], after[folder]):
                yield _Change(folder + change.file, f"{where}: {change.words}")


def _folder_and_mode_changes(before: _State, after: _State) -> Iterator[_Change]:
    """Yield the empty folders that came or went, and the modes that changed.

    A folder that came or went with something in it needs no line, and is ignored if its content is.
    """
    old, new = _names_in(before.files), _names_in(after.files)
    for kind, names in (("created", new - old), ("deleted", old - new)):
        with_content = {parent for name in names for parent in _parents(name)}
        for name in sorted(names - with_content):
            if name.endswith("/"):
                yield _Change(name, f"{kind} the folder {one_line(name)}")
    old_modes, new_modes = before.files.modes, after.files.modes
    for name in sorted(old_modes.keys() & new_modes.keys()):
        if old_modes[name] != new_modes[name]:
            modes = f"from {old_modes[name]:03o} to {new_modes[name]:03o}"
            yield _Change(name, f"changed the mode of {one_line(name or './')} {modes}")


# The test's globs.


def _checked_globs(areas: Areas, globs: Iterable[StrPath], what: str) -> list[str]:
    """Return the test's globs, each relative to the repo or starting with ``~/``."""
    return [_relative(areas, slashed.of(glob)) for glob in as_words(globs, what)]


def _relative(areas: Areas, glob: str) -> str:
    """Rewrite one glob to start at the repo or at ``~/``. Refuse one that leaves the sandbox."""
    if glob.startswith(HOME) and areas.tilde != areas.home:
        glob = areas.tilde + glob[1:]
    if glob in (areas.home, areas.repo):
        glob += "/"
    if glob.startswith(f"{areas.home}/"):
        return HOME + glob.removeprefix(f"{areas.home}/")
    if glob in ("./", f"{areas.repo}/"):
        return "./"
    glob = glob.removeprefix(f"{areas.repo}/")
    if slashed.isabs(glob) or ".." in glob.split("/"):
        raise ValueError(
            f"the pattern {hidden(glob)!r} is outside the sandbox: give it from the repo, or from '~/'"
        )
    return glob if f"{glob}/".startswith(f"./{HOME}") else glob.removeprefix("./")


def _names_matching(glob: str, names: set[str]) -> set[str]:
    """Return the names that match. ``**`` doesn't reach from the repo into the home."""
    return {name for name in matching(glob, names) if name.startswith(HOME) == glob.startswith(HOME)}


class _Ignored:
    """The globs of one ``ignore=``."""

    def __init__(self, globs: Sequence[str]) -> None:
        self.globs = globs
        self._direct = _Globs(globs)
        # `logs/*` stays in its folder, or there would be no way to ask for that.
        whole = [glob for glob in globs if glob and glob.rpartition("/")[2] != "*"]
        self._folders = _Globs([_as_folder(glob) for glob in whole])

    def need_not_read(self, name: str) -> bool:
        """Tell whether this is an ignored file, or a folder that is ignored with all that is in it."""
        if not name:  # A glob such as **/ fits the repo's empty name, but doesn't mean the whole repo.
            return not {".", "./", "**"}.isdisjoint(self.globs)
        return (self._folders if name.endswith("/") else self._direct).match(name)

    def covers(self, name: str) -> bool:
        """Tell whether a change to this file or folder is allowed."""
        if not self.globs:
            return False
        is_named = self._direct.match(name) or (name != HOME and self._direct.match(name.rstrip("/")))
        return is_named or any(map(self.need_not_read, [name, *_parents(name)]))

    def widened(self, names: Iterable[str], new_folders: Collection[str]) -> list[str]:
        """Return globs that cover these names too, or none if that takes too many.

        A new folder stands for what is in it. So does an old one, if there would be more than a few names.
        """
        added = {next((each for each in _parents(name)[::-1] if each in new_folders), name) for name in names}
        for depth in range(max(len(_parents(name)) for name in added) - 1, 0, -1):
            if len(added) > _FEW_NAMES:
                added = {
                    _parents(name)[-depth - 1] if len(_parents(name)) > depth else name for name in added
                }
        if len(added) > _MOST_NAMES or added & {"", HOME}:  # To ignore either would check nothing there.
            return []
        return [*self.globs, *sorted(added)]


class _Globs:
    """Some globs, of which none reaches from the repo into the home."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._exact = set(globs)
        self._wild = [glob for glob in globs if is_glob(glob)]

    def match(self, name: str) -> bool:
        in_home = name.startswith(HOME)
        return name in self._exact or any(
            glob.startswith(HOME) == in_home and is_match(glob, name) for glob in self._wild
        )


def _as_folder(glob: str) -> str:
    """Return a glob for the folders that ``glob`` covers whole."""
    stem = glob.removesuffix("/**").rstrip("/")
    return "" if stem == "." else f"{stem}/"


def _parents(name: str) -> list[str]:
    """Return the folders that hold a path, innermost first, up to the repo or the home."""
    found = [name[: end + 1] for end in reversed(range(len(name) - 1)) if name[end] == "/"]
    return found if name.startswith(HOME) or not name else [*(each for each in found if each != "./"), ""]


# Scanning the sandbox, and showing how a file differs between two scans.


def _name_in_repo(relative: str) -> str:
    """Put ``./`` before a path in a folder of the repo that is named "~", to tell it from the home.

    A program that doesn't expand "~" makes such a folder.
    """
    return f"./{relative}" if relative.startswith(HOME) else relative


def _absolute(areas: Areas, name: str) -> str:
    for folder, prefix in areas.elsewhere.items():
        if name.startswith(prefix):
            return f"{folder}/{name.removeprefix(prefix)}"
    return areas.home + name[1:] if name.startswith(HOME) else f"{areas.repo}/{name}"


def _scan_sandbox(
    areas: Areas,
    git_globs: Sequence[str],
    ignored: _Ignored,
    *,
    with_home: bool,
    only_if_small: Sequence[str] = (),
) -> Scan:
    """Scan the repo, and the home if asked. Raise ``ValueError`` if a file can't be compared."""
    found = scan(
        areas.repo, "", git_globs, only_if_small, lambda name: ignored.need_not_read(_name_in_repo(name))
    )
    if os.path.isdir(f"{areas.repo}/{HOME}"):
        as_read, found = found, Scan()
        found.add(as_read, _name_in_repo)
    if with_home:
        areas.require_watched_homes(ignored)
        for folder, prefix in {areas.home: HOME, **areas.elsewhere}.items():
            found.add(scan(folder, prefix, git_globs, only_if_small, ignored.need_not_read))
        if areas.home != areas.private_home:  # Another variable may still lead there.
            found.add(scan(areas.private_home, f"{slashed.relpath(areas.private_home, areas.repo)}/"))
    for name in list(filter(ignored.covers, found.unchecked)):
        del found.unchecked[name]
    if found.unchecked:
        lines = indented(first_few(found.why_unchecked()))
        raise ValueError(f"not all files can be checked; remove these, or name them in ignore=\n{lines}")
    return found


def _detail(name: str, before: Scan, after: Scan) -> str:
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
