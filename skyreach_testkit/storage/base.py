"""The base, its suite folders, and the making of a new sandbox in them.

The base's sentinel doubles as a lock. It is held while a sandbox is allocated and while ``clean`` claims
one or removes a suite folder, so neither meets the other's half-done work. On Windows, each sentinel
also carries the locks of the folders beside it.

The last section is about barriers: files in a suite folder that keep tools from climbing into the project.
"""

import contextlib
import itertools
import os
import stat
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..repo_root import _PROJECT_MARKERS
from ..system import clocks, files, removal, slashed
from ..system.writing import replace_file, write_file
from .paths import COMPANION_SUFFIX, PATH_LIMIT, REPO_NAME, SPARE, SandboxPaths, fit

SENTINEL = ".skyreach-test-root"
CACHES = ".caches"
PYTHON_CACHE = "python"
RUN_PREFIX = "run-"  # Of a folder among the caches, in which the workers of one run share their builds.
STAGING_PREFIX = ".skyreach-staging-"
# Written into the companion of a sandbox whose owner could not lock it.
UNLOCKED = "unlocked"

_BASE_MARK = b"This is a base"  # Tells a base's sentinel from a suite's, so it is part of the stored layout.
_BASE_TEXT = _BASE_MARK + b": skyreach_testkit makes and deletes sandboxes in its own subfolders here.\n"
_SUITE_TEXT = b"skyreach_testkit made this folder, and may delete its sandboxes and what is named below.\n"
# With "*", tools like ripgrep would ignore the files in the sandboxes too.
_IGNORE_TEXT = b"/*\n"
# Stamps run ahead of the clock only while sandboxes come faster than one a millisecond.
_MOST_DRIFT_MS = 600_000

_stamp_lock = threading.Lock()
_last_stamp = 0


def has_sentinel(folder: str) -> bool:
    try:
        return stat.S_ISREG(os.lstat(f"{folder}/{SENTINEL}").st_mode)
    except OSError:
        return False


def is_suite_folder(folder: str) -> bool:
    """Tell whether the kit made this folder to hold sandboxes.

    Another base has the sentinel too, but doesn't count: what stands directly in it may be the user's.
    """
    mark = _start_of(f"{folder}/{SENTINEL}", len(_BASE_MARK))
    return mark not in (None, _BASE_MARK) and not files.is_link(folder)


def _start_of(path: str, size: int) -> bytes | None:
    """Return the first bytes of a regular file, or None if there is no such file."""
    with contextlib.suppress(OSError):
        if stat.S_ISREG(os.lstat(path).st_mode):
            with open(path, "rb", buffering=0) as file:
                return file.read(size)
    return None


def lock_base(base: str) -> files.Lock:
    return files.Lock(f"{base}/{SENTINEL}")


def staging_folder(base: str) -> str:
    """Return a temporary path for building or removing a suite folder, so a kill leaves no half one."""
    return f"{base}/{STAGING_PREFIX}{os.urandom(3).hex()}"


def suite_names(base: str) -> list[str]:
    with os.scandir(base) as entries:
        return sorted(e.name for e in entries if files.is_folder_entry(e) and not e.name.startswith("."))


def sandboxes_in(base: str, suite: str) -> Iterator[SandboxPaths]:
    """Yield a sandbox for each real folder in the suite that is named like a repo or a companion."""
    try:
        with os.scandir(f"{base}/{suite}") as entries:
            folders = [entry.name for entry in entries if files.is_folder_entry(entry)]
    except (FileNotFoundError, NotADirectoryError):
        return
    for name in sorted({name.removesuffix(COMPANION_SUFFIX) for name in folders}):
        if REPO_NAME.fullmatch(name):
            yield SandboxPaths(base, suite, name)


def allocate(given_base: str, suite: str, title: str, deepest: int) -> tuple[SandboxPaths, files.Lock]:
    """Make an empty repo and companion. The lock tells ``clean`` that they are in use."""
    # The real path is what programs print. But inside another sandbox, only the short link leaves room.
    for base in (slashed.realpath(given_base), slashed.abspath(given_base)):
        if names := fit(base, suite, title, deepest):
            break
    else:
        raise ValueError(
            f"paths in a sandbox must stay under {PATH_LIMIT} characters, but the base {base} takes "
            f"{len(base)} and the deepest path of the layout, git or the kit {deepest}. "
            "Set TEST_REPO_BASE to a shorter path, or shorten the layout's paths"
        )
    try:
        make_base(base)
        with lock_base(base):
            _mend_ignore_file(base)
            suite, slug = _suite_folder(base, names[0]), names[1]
            while True:
                paths = SandboxPaths(base, suite, f"{slug}-{_next_stamp(base):013}")
                if lease := _claim(paths):
                    return paths, lease
    except OSError as error:
        raise OSError(
            error.errno,
            f"can't create a sandbox in {base} ({error.strerror}): set TEST_REPO_BASE to a writable folder",
        ) from error


def make_base(base: str) -> None:
    if has_sentinel(base):
        return
    with contextlib.suppress(FileExistsError):
        os.makedirs(base)
        try:
            # Only reached in a new base. In a folder of the user's, this would hide their files from git.
            write_file(f"{base}/.gitignore", _IGNORE_TEXT, 0o644)
        except OSError:
            os.rmdir(base)  # Or the next run would take it for the user's.
            raise
    with contextlib.suppress(FileExistsError):
        _create_sentinel(base)


def _mend_ignore_file(base: str) -> None:
    """Rewrite a ``.gitignore`` as version 0.1 left it. Beside files of the user's, it may be theirs too."""
    if _start_of(f"{base}/.gitignore", len(_IGNORE_TEXT)) in (b"*\n", b""):
        others = set(os.listdir(base)) - {".gitignore", SENTINEL}
        with contextlib.suppress(OSError):
            if all(is_suite_folder(f"{base}/{name}") for name in others):
                replace_file(f"{base}/.gitignore", _IGNORE_TEXT, 0o644)


def hold_caches(base: str) -> files.Lock:
    """Make the folder of the caches, which has a sentinel like a suite's, and keep ``clean`` out of it."""
    folder = f"{base}/{CACHES}"
    with lock_base(base):
        if not os.path.lexists(folder):
            _create_suite_folder(base, folder)
        if not is_suite_folder(folder) or files.is_link(f"{folder}/{PYTHON_CACHE}"):
            raise FileExistsError(f"{folder} isn't the kit's")
        os.makedirs(f"{folder}/{PYTHON_CACHE}", exist_ok=True)
        return files.Lock(folder, shared=True)


def _create_sentinel(base: str) -> None:
    """Create the sentinel. Others take stamps once it exists, so writing its text must keep its time."""
    sentinel = f"{base}/{SENTINEL}"
    write_file(sentinel, b"", 0o644)
    try:
        with lock_base(base):
            last_stamp_ns = os.lstat(sentinel).st_mtime_ns
            Path(sentinel).write_bytes(_BASE_TEXT)
            with contextlib.suppress(OSError):
                files.set_time(sentinel, last_stamp_ns)
    except BaseException:
        files.remove_file(sentinel)  # Without its text, the base would pass for a suite folder.
        raise


def _suite_folder(base: str, wanted: str) -> str:
    """Find or make the suite's folder, and return its name. It gets a number if a stranger has the name."""
    for number in itertools.count(1):
        suffix = f"-{number}" if number > 1 else ""
        name = wanted[: max(len(wanted) + SPARE - len(suffix), 1)] + suffix
        folder = f"{base}/{name}"
        if not os.path.lexists(folder):
            _create_suite_folder(base, folder)
        if is_suite_folder(folder):
            _settle_barriers(base, folder)
            break
    return name


def _create_suite_folder(base: str, folder: str) -> None:
    staging = staging_folder(base)
    os.mkdir(staging)
    write_file(f"{staging}/{SENTINEL}", _SUITE_TEXT, 0o644)
    try:
        # Windows renames no folder while a file in it is open, as a new one is to a virus scanner.
        files.patiently(lambda: os.rename(staging, folder))
    except OSError:
        discard_staging(staging)
        # Without locks, another process may have been faster.
        if not os.path.lexists(folder):
            raise


def is_empty_suite(folder: str) -> bool:
    """Tell whether this is a real folder with nothing in it but the sentinel, barriers and their litter."""
    own = (SENTINEL, *_own_names(folder))
    with os.scandir(folder) as entries:
        return not files.is_link(folder) and all(
            entry.name in own and (entry.name in _LITTER or entry.is_file(follow_symlinks=False))
            for entry in entries
        )


def discard_staging(staging: str) -> None:
    """Remove a staging folder, unless it has more in it than an empty suite folder."""
    if is_empty_suite(staging):
        # The sentinel goes last, so that what a kill leaves is still known to be ours.
        for name in (*_own_names(staging), SENTINEL):
            removal.remove(staging, name)
        os.rmdir(staging)


def _next_stamp(base: str) -> int:
    """Return a millisecond that no sandbox in this base has had, even one that is gone.

    A reused path confuses caches that are keyed by path. The sentinel's mtime remembers the last stamp.
    """
    global _last_stamp
    sentinel = f"{base}/{SENTINEL}"
    with _stamp_lock:
        # A name has exactly 13 digits, even on a machine whose clock is far off.
        now = clocks.wall_ns() // 10**6 % (10**13 - _MOST_DRIFT_MS)
        stamp = now
        for earlier in (os.lstat(sentinel).st_mtime_ns // 10**6, _last_stamp):
            if earlier < now + _MOST_DRIFT_MS:
                stamp = max(stamp, earlier + 1)
        _last_stamp = stamp
        with contextlib.suppress(OSError):
            files.set_time(sentinel, stamp * 10**6)
        return stamp


def _claim(paths: SandboxPaths) -> files.Lock | None:
    """Make the companion and the repo, and return the companion's lock. Return None if the name is taken."""
    if os.path.lexists(paths.repo):
        return None
    try:
        os.mkdir(paths.companion)
    except FileExistsError:
        return None
    lease = files.Lock(paths.companion, shared=True)
    try:
        if not lease.held:
            write_file(f"{paths.companion}/{UNLOCKED}", b"", 0o644)
        os.mkdir(paths.repo)
    except BaseException:
        lease.release()
        raise
    return lease


# Barriers. The base is usually inside the project, and many tools search upwards for their manifest. From an
# empty sandbox they would find the project's, and change it. So they find one in the suite folder first.
#
# A user may have such files there too. So the kit takes only names that are free when it first needs a
# barrier, and lists them in the suite's sentinel. It changes and deletes no others.


class _Barrier(NamedTuple):
    """One manifest that stops a search."""

    text: bytes
    litter: tuple[str, ...] = ()  # What tools make beside it, if nothing isolates them.
    signs: tuple[str, ...] = ()  # Other names above the base that call for it, besides its own.


_BARRIERS = {
    # This one also stops ``get_repo_root``. HEAD is a bare repository's.
    ".git": _Barrier(
        b"gitdir: this-sandbox-has-no-git-repository/pass-init_git=True\n", signs=(*_PROJECT_MARKERS, "HEAD")
    ),
    "package.json": _Barrier(
        b"{}\n", ("node_modules", "package-lock.json", "yarn.lock", "pnpm-lock.yaml", ".npmrc", ".yarnrc.yml")
    ),
    # A workspace is searched for beyond the nearest package.
    "pnpm-workspace.yaml": _Barrier(b"packages: []\n"),
    "go.work": _Barrier(b"go 1.18\n", ("go.work.sum",)),
    # Without a [project], uv would make its environment beside this file.
    "pyproject.toml": _Barrier(
        b'[project]\nname = "sandbox"\nversion = "0"\n[tool.uv]\nmanaged = false\n',
        (".venv", "poetry.lock", ".python-version", ".pytest_cache", ".ruff_cache"),
    ),
    # Not a [workspace], which `cargo new` would join. The dependency fails a command that has no package.
    "Cargo.toml": _Barrier(
        b'[package]\nname = "sandbox"\nversion = "0.0.0"\n[lib]\npath = "none"\n'
        b'[dependencies]\nthis-sandbox-has-no-package = { path = "none" }\n'
    ),
    "go.mod": _Barrier(b"module sandbox\n", ("go.sum", "vendor")),
}
_LITTER = [name for barrier in _BARRIERS.values() for name in barrier.litter]


def _own_names(suite_folder: str) -> list[str]:
    """Return the names of barriers and litter that the kit has taken in this folder."""
    listed = os.fsdecode(_start_of(f"{suite_folder}/{SENTINEL}", 4096) or b"").splitlines()
    # Versions before 0.5 made a .git, and listed nothing.
    return [name for name in (*_LITTER, *_BARRIERS) if name in listed or name == ".git"]


def _settle_barriers(base: str, suite_folder: str) -> None:
    """Give the suite folder just the barriers that it needs, and undo what earlier tests have done to them.

    A barrier makes a tool believe in a repository or a package, so it stands only below a real one.
    """
    above = [slashed.realpath(base)]
    while (parent := os.path.dirname(above[-1])) != above[-1]:
        above.append(parent)
    own = _own_names(suite_folder)
    for name, (text, litter, signs) in _BARRIERS.items():
        path = f"{suite_folder}/{name}"
        is_needed = any(os.access(f"{folder}/{sign}", os.F_OK) for folder in above for sign in (name, *signs))
        # A link or a folder isn't a barrier that a tool has changed, and so isn't the kit's.
        found = _start_of(path, len(text) + 1) if name in own else None
        if is_needed and not os.path.lexists(path):
            _take_free_names(suite_folder, [each for each in (name, *litter) if each not in own])
            replace_file(path, text, 0o444)
        elif is_needed and found not in (None, text):
            replace_file(path, text, 0o444)
        elif not is_needed and found == text:
            removal.remove(suite_folder, name)
    for name in own:
        if name in _LITTER and os.path.lexists(f"{suite_folder}/{name}"):
            removal.remove(suite_folder, name)


def _take_free_names(suite_folder: str, names: list[str]) -> None:
    """List in the sentinel each of these names that nothing in the folder has."""
    with open(f"{suite_folder}/{SENTINEL}", "a", encoding="ascii") as sentinel:
        sentinel.writelines(f"{name}\n" for name in names if not os.path.lexists(f"{suite_folder}/{name}"))
