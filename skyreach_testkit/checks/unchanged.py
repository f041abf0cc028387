"""Checks that a block changes nothing in the repo or the private home."""

import os
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..files.nodes import HOME
from ..files.scan import Scan, differences
from ..git import state as git_state
from ..git.state import GitState, RunGit
from ..storage.paths import SandboxPaths
from ..system import slashed
from ..text.arguments import StrPath
from ..text.display import first_few, indented, one_line
from . import watching
from .watching import Ignored, parents

__unittest = __tracebackhide__ = True

_GIT_OBJECTS = ["**/.git/objects/**", "~/**/.git/objects/**"]  # Large ones needn't be read.
_HOOK_VERBS = {"created": "new", "modified": "changed", "deleted": "deleted"}


@dataclass(frozen=True)
class _State:
    """The sandbox at one moment. A folder's name ends in a slash."""

    files: Scan
    repositories: dict[str, GitState]  # By the name of the git folder.

    def names(self) -> set[str]:
        """Return all that is known to be there, whether or not it was read."""
        return {*self.files.modes, *self.files.fingerprints, *self.files.skipped}


class _Change(NamedTuple):
    """One line of the failure."""

    name: str  # What a glob in ``ignore`` has to match.
    words: str
    has_diff: bool = False


class NoChanges:
    """One ``assertUnchanged``, and the sandbox as it was when its block began."""

    def __init__(
        self,
        paths: SandboxPaths,
        ignore: Iterable[StrPath],
        run_git: RunGit,
        made_by_the_kit: Callable[[], Sequence[str]],
        times: bool,
    ) -> None:
        """Check the globs. ``made_by_the_kit`` lists the folders that the kit has made in the home."""
        self._paths = paths
        self._ignored = Ignored(watching.checked_globs(paths, ignore, "ignore"))
        self._run_git = run_git
        self._made_by_the_kit = made_by_the_kit
        self._times = times
        self._before = _State(Scan(), {})
        self._made_before: set[str] = set()

    def begin(self) -> None:
        self._made_before = set(self._made_by_the_kit())
        self._before = self._read()
        if self._times:
            _wait_for_a_new_file_time(self._paths.companion)

    def compare(self) -> str:
        """Return what changed, or nothing."""
        before = self._before
        after = self._read()
        for folder in set(self._made_by_the_kit()) - self._made_before:
            after.files.modes.pop(f"{HOME}{slashed.relpath(folder, self._paths.home)}/", None)
        changes = _changes(before, after, self._times)
        found = [change for change in changes if not self._ignored.covers(change.name)]
        if not found:
            return ""
        lines = []
        for number, change in enumerate(found):
            is_shown = change.has_diff and number < watching.MOST_DIFFS
            lines.append(
                change.words + (watching.detail(change.name, before.files, after.files) if is_shown else "")
            )
        message = f"the block had to change nothing, but it did:\n{indented(first_few(lines))}"
        globs = self._ignored.widened([change.name for change in found], after.names() - before.names())
        return f"{message}\nTo allow that, write ignore={globs!r}" if globs else message

    def _read(self) -> _State:
        files = watching.scan_sandbox(
            self._paths, ["**"], self._ignored, with_home=True, only_if_small=_GIT_OBJECTS
        )
        heads = [name for name in (*files.modes, *files.skipped) if os.path.basename(name) == "HEAD"]
        repositories = {}
        for name in (head.removesuffix("HEAD") for head in heads):
            folder = watching.absolute(self._paths, name).rstrip("/")
            # One that git can't read is compared file by file.
            if git_state.has_git_storage(folder) and (state := git_state.read_state(folder, self._run_git)):
                repositories[name] = state
        return _State(files, repositories)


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
        folder = next((folder for folder in parents(name) if folder in kept), None)
        return None if folder is None else name.removeprefix(folder)

    def counts(name: str) -> bool:
        if name in summarised or not summarised.isdisjoint(parents(name)):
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
    old, new = before.names(), after.names()
    for kind, names in (("created", new - old), ("deleted", old - new)):
        with_content = {parent for name in names for parent in parents(name)}
        for name in sorted(names - with_content):
            if name.endswith("/"):
                yield _Change(name, f"{kind} the folder {one_line(name)}")
    old_modes, new_modes = before.files.modes, after.files.modes
    for name in sorted(old_modes.keys() & new_modes.keys()):
        if old_modes[name] != new_modes[name]:
            modes = f"from {old_modes[name]:03o} to {new_modes[name]:03o}"
            yield _Change(name, f"changed the mode of {one_line(name or './')} {modes}")
