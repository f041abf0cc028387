"""What a git repository means, apart from how git stores it, and its changes in plain words."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from ..process.result import CommandResult
from ..text.display import brief, counted, one_line
from ..text.parsing import decoded

# Runs git with these arguments, whatever its exit code.
RunGit: TypeAlias = Callable[[list[str]], CommandResult]

# In a git folder, these are compared by meaning, or are git's housekeeping. All else counts as a file.
is_storage = re.compile(
    r"(?!objects/info/alternates$|refs/.*\.lock$)"  # These change what git can read or write.
    r"(objects|refs|reftable|logs|rr-cache|lfs|fsmonitor--daemon)/.*"
    r"|HEAD|config|index|packed-refs|info/refs|sharedindex\.\w+|hooks/.*\.sample"
    r"|FETCH_HEAD|ORIG_HEAD|AUTO_MERGE|MERGE_RR|COMMIT_EDITMSG|gc\.log|gc\.pid|fsmonitor--daemon\.ipc",
    re.DOTALL,
).fullmatch
_REF_AND_TARGET = "%(refname) %(if)%(symref)%(then)%(symref)%(else)%(objectname)%(end)"
_KINDS_OF_REF = {"refs/heads/": "branch", "refs/tags/": "tag", "refs/remotes/": "remote-tracking branch"}


@dataclass(frozen=True)
class GitState:
    """One repository at one moment."""

    head: str  # A ref, or a commit if HEAD is detached.
    refs: dict[str, str]
    stashes: list[str]
    staged: dict[str, list[str]]  # By path. In a conflict, a path has several entries.
    config: dict[str, list[str]]
    missing: set[str]  # The objects that history, the stash or the index needs, but that aren't there.


class GitChange(NamedTuple):
    """One difference between two states."""

    file: str  # Where git traditionally keeps it, for the test's ``ignore``.
    words: str


def has_git_storage(folder: str) -> bool:
    """Tell whether a folder with a HEAD is a ``.git``, a bare repository, or a linked work tree's."""
    return os.path.isdir(f"{folder}/objects") or os.path.isfile(f"{folder}/commondir")


def is_edited_by_hand(name: str) -> bool:
    """Tell whether a file in a git folder is of a kind that git's housekeeping never rewrites."""
    return name.startswith(("hooks/", "info/"))


def read_state(git_folder: str, run_git: RunGit) -> GitState | None:
    """Ask git for a repository's state. Return None if git doesn't take it for one, or finds it damaged."""
    # The work tree is never read. Naming one keeps a setting of the repository's from narrowing a listing.
    options = [f"--git-dir={git_folder}", "--work-tree=.", "-c", "core.fsmonitor="]

    def git(*args: str) -> str | None:
        result = run_git([*options, *args])
        return None if result.returncode else decoded(result.stdout_bytes)

    head = git("symbolic-ref", "--quiet", "HEAD") or git("rev-parse", "--verify", "HEAD")
    # Refs such as CHERRY_PICK_HEAD are otherwise files. Any git that has reftable has this option.
    roots = ["--include-root-refs"] if os.path.isdir(f"{git_folder}/reftable") else []
    # To sort by type needs the objects.
    refs = git("for-each-ref", *roots, "--sort=objecttype", f"--format={_REF_AND_TARGET}")
    staged = git("ls-files", "--stage", "-v", "-z")
    config = git("config", "--local", "--list", "-z")
    targets = dict(line.split(" ") for line in (refs or "").split("\n") if line)
    stashes = git("rev-list", "--walk-reflogs", "refs/stash") if targets.pop("refs/stash", None) else ""
    if head is None or refs is None or staged is None or config is None or stashes is None:
        return None
    # With --missing, a partial clone doesn't fetch what it lacks.
    missing = git(
        "rev-list",
        "--objects",
        "--quiet",
        "--missing=print",
        "--all",
        "--indexed-objects",
        *stashes.split(),
        "--",
    )
    if missing is None:
        return None
    targets = {ref: target for ref, target in targets.items() if "/" in ref or not is_storage(ref)}
    state = GitState(
        head.strip(),
        targets,
        stashes.split(),
        staged={},
        config={},
        missing=set(missing.replace("?", "").split()),
    )
    for entry, _, path in _records(staged, "\t"):
        state.staged.setdefault(path, []).append(entry)
    for key, _, value in _records(config, "\n"):
        state.config.setdefault(key, []).append(value)
    return state


def _records(listing: str, separator: str) -> list[tuple[str, str, str]]:
    """Split git's ``-z`` output into records, and partition each at the separator."""
    return [item.partition(separator) for item in listing.split("\0") if item]


def changes(before: GitState, after: GitState) -> Iterator[GitChange]:
    if before.head != after.head:
        yield GitChange("HEAD", f"HEAD moved from {_target(before.head)} to {_target(after.head)}")
    for ref in _differing(before.refs, after.refs):
        yield GitChange(ref, _ref_change(ref, before.refs.get(ref), after.refs.get(ref)))
    if before.stashes != after.stashes:
        had = counted(len(before.stashes), "entry", "entries")
        yield GitChange("refs/stash", f"the stash changed: it had {had}, and has {len(after.stashes)}")
    for path in _differing(before.staged, after.staged):
        yield GitChange("index", _staging_change(one_line(path), path in before.staged, path in after.staged))
    for key in _differing(before.config, after.config):
        yield GitChange("config", _config_change(key, before.config.get(key), after.config.get(key)))
    if lost := after.missing - before.missing:
        words = f"lost {counted(len(lost), 'object')} that the history needs, such as {_target(min(lost))}"
        yield GitChange("objects/", words)


def _differing(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))


def _ref(ref: str) -> str:
    """Name a ref in words, such as "branch main"."""
    for prefix, kind in _KINDS_OF_REF.items():
        if ref.startswith(prefix):
            return f"{kind} {one_line(ref.removeprefix(prefix))}"
    return f"ref {one_line(ref)}"


def _target(target: str) -> str:
    """Name what a ref points to: another ref in words, or a commit by its short hash."""
    return _ref(target) if target.startswith("refs/") else target[:7]


def _ref_change(ref: str, old: str | None, new: str | None) -> str:
    if old is None:
        return f"new {_ref(ref)}"
    if new is None:
        return f"deleted {_ref(ref)}"
    return f"{_ref(ref)} moved from {_target(old)} to {_target(new)}"


def _staging_change(path: str, was_there: bool, is_there: bool) -> str:
    if not was_there:
        return f"staged the new file {path}"
    return f"changed what is staged for {path}" if is_there else f"staged the removal of {path}"


def _config_change(key: str, old: list[str] | None, new: list[str] | None) -> str:
    if new is None:
        return f"unset {one_line(key)} in the configuration"
    earlier = "" if old is None else f", from {', '.join(map(brief, old))}"
    return f"set {one_line(key)} to {', '.join(map(brief, new))} in the configuration{earlier}"
