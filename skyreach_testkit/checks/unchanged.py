"""Checks that a block changes nothing in the repo or the private home."""

import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..files.scan import Scan, differences
from ..files.tree import walk
from ..git import state as git_state
from ..git.state import GitState, RunGit
from ..storage.sandbox_paths import SandboxPaths
from ..text.arguments import StrPath
from ..text.display import first_few, indented, one_line
from . import disk

__unittest = __tracebackhide__ = True

_GIT_OBJECTS = ["**/.git/objects/**", "~/**/.git/objects/**"]  # Large ones needn't be read.
_HOOK_VERBS = {"created": "new", "modified": "changed", "deleted": "deleted"}


@dataclass(frozen=True)
class _State:
    """The sandbox at one moment. A folder's name ends in a slash."""

    files: Scan
    modes: dict[str, int]  # Of files and folders.
    repositories: dict[str, GitState]  # By the name of the git folder.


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
        self._ignore = disk.checked_globs(paths, ignore, "ignore")
        self._run_git = run_git
        self._made_by_the_kit = made_by_the_kit
        self._times = times
        self._before = _State(Scan({}, {}, {}), {}, {})
        self._made_before: set[str] = set()

    def begin(self) -> None:
        self._before = self._read()
        self._made_before = set(self._made_by_the_kit())

    def compare(self) -> str:
        """Return what changed, or nothing."""
        before = self._before
        after = self._read()
        for folder in set(self._made_by_the_kit()) - self._made_before:
            after.modes.pop(f"{disk.HOME}{os.path.relpath(folder, self._paths.home)}/", None)
        found = list(_changes(before, after))
        names = {spelling for change in found for spelling in (change.name, change.name.rstrip("/"))}
        ignored = set().union(*disk.matches(self._ignore, names))
        found = [change for change in found if not ignored & {change.name, change.name.rstrip("/")}]
        if not found:
            return ""
        lines = []
        for number, change in enumerate(found):
            is_shown = change.has_diff and number < disk.MOST_DIFFS
            lines.append(
                change.words + (disk.detail(change.name, before.files, after.files) if is_shown else "")
            )
        return f"the block had to change nothing, but it did:\n{indented(first_few(lines))}"

    def _read(self) -> _State:
        paths = self._paths
        modes = {disk.name_in_repo(name): mode for name, mode in _modes(paths.repo)}
        modes.update({disk.HOME + name: mode for name, mode in _modes(paths.home)})
        repositories = {}
        for name in (name.removesuffix("HEAD") for name in modes if os.path.basename(name) == "HEAD"):
            folder = disk.absolute(paths, name).rstrip("/")
            # One that git can't read is compared file by file.
            if git_state.has_git_storage(folder) and (state := git_state.read_state(folder, self._run_git)):
                repositories[name] = state
        files = disk.scan_sandbox(paths, ["**"], [*self._ignore, *_GIT_OBJECTS], with_home=True)
        return _State(files, modes, repositories)


def _modes(root: str) -> Iterator[tuple[str, int]]:
    """Yield the name and the mode of ``root``, whose name is empty, and of all below it but links.

    Errors are passed over, since the scan of the files reports them.
    """
    with contextlib.suppress(OSError):
        yield "", stat.S_IMODE(os.lstat(root).st_mode)
    for name, entry in walk(root):
        with contextlib.suppress(OSError):
            if not entry.is_symlink():
                yield name, stat.S_IMODE(entry.stat(follow_symlinks=False).st_mode)


def _changes(before: _State, after: _State) -> Iterator[_Change]:
    """Yield every difference between two states: in git's state, then in files, then in folders and modes."""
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
    modified = set(changed["modified"])
    for change in _folder_and_mode_changes(before, after):
        if counts(change.name) and change.name not in modified:
            yield change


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
    old = {*before.modes, *before.files.fingerprints}
    new = {*after.modes, *after.files.fingerprints}
    for kind, names in (("created", new - old), ("deleted", old - new)):
        with_content = {parent for name in names for parent in _parents(name)}
        for name in sorted(names - with_content):
            if name.endswith("/"):
                yield _Change(name, f"{kind} the folder {one_line(name)}")
    for name in sorted(before.modes.keys() & after.modes.keys()):
        if before.modes[name] != after.modes[name]:
            modes = f"from {before.modes[name]:03o} to {after.modes[name]:03o}"
            yield _Change(name, f"changed the mode of {one_line(name or './')} {modes}")


def _parents(name: str) -> list[str]:
    """Return the folders that hold a path, innermost first, up to the repo or the home."""
    parents = [name[: end + 1] for end in reversed(range(len(name) - 1)) if name[end] == "/"]
    return parents if name.startswith(disk.HOME) or not name else [*parents, ""]
