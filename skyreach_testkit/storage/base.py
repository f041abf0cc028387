"""The base, its suite folders, and the making of a new sandbox in them.

The base's sentinel doubles as a lock. It is held while a sandbox is allocated and while ``clean`` claims
one or removes a suite folder, so neither meets the other's half-done work. On Windows, each sentinel
also carries the locks of the folders beside it.
"""

import contextlib
import itertools
import os
import stat
import threading
from collections.abc import Iterator
from pathlib import Path

from ..repo_root import _PROJECT_MARKERS
from ..system import clocks, files, slashed
from ..system.writing import write_file
from .paths import COMPANION_SUFFIX, PATH_LIMIT, REPO_NAME, SPARE, SandboxPaths, fit

SENTINEL = ".skyreach-test-root"
BARRIER = ".git"
CACHES = ".caches"
PYTHON_CACHE = "python"
RUN_PREFIX = "run-"  # Of a folder among the caches, in which the workers of one run share their builds.
STAGING_PREFIX = ".skyreach-staging-"
# Written into the companion of a sandbox whose owner could not lock it.
UNLOCKED = "unlocked"

_BASE_MARK = b"This is a base"  # Tells a base's sentinel from a suite's, so it is part of the stored layout.
_BASE_TEXT = _BASE_MARK + b": skyreach_testkit makes and deletes sandboxes in its own subfolders here.\n"
_SUITE_TEXT = b"skyreach_testkit made this folder, and may delete the sandboxes in it.\n"
_BARRIER_TEXT = b"gitdir: this-sandbox-has-no-git-repository/pass-init_git=True\n"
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
    if not has_sentinel(folder) or files.is_link(folder):
        return False
    try:
        with open(f"{folder}/{SENTINEL}", "rb", buffering=0) as sentinel:
            return sentinel.read(len(_BASE_MARK)) != _BASE_MARK
    except OSError:
        return False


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


def _holds(path: str, text: bytes) -> bool:
    """Tell whether the path is a regular file with exactly this content."""
    return os.path.isfile(path) and not files.is_link(path) and Path(path).read_bytes() == text


def _suite_folder(base: str, wanted: str) -> str:
    """Find or make the suite's folder, and return its name. It gets a number if a stranger has the name."""
    for number in itertools.count(1):
        suffix = f"-{number}" if number > 1 else ""
        name = wanted[: max(len(wanted) + SPARE - len(suffix), 1)] + suffix
        folder = f"{base}/{name}"
        if not os.path.lexists(folder):
            _create_suite_folder(base, folder)
        if is_suite_folder(folder):
            _settle_barrier(base, folder)
            break
    return name


def _settle_barrier(base: str, suite_folder: str) -> None:
    """Give the suite folder a ``.git`` file if the base lies in a project, and otherwise remove it.

    That file keeps git and ``get_repo_root`` from climbing into the project. But it makes other tools believe
    in a repository, so it is only there when needed.
    """
    barrier = f"{suite_folder}/{BARRIER}"
    if _is_in_a_project(slashed.realpath(base)):
        if not os.path.lexists(barrier):
            with contextlib.suppress(FileExistsError):
                write_file(barrier, _BARRIER_TEXT, 0o644)
    elif _holds(barrier, _BARRIER_TEXT):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(barrier)


def _is_in_a_project(folder: str) -> bool:
    markers = (*_PROJECT_MARKERS, "HEAD")  # The last is a bare repository's.
    while not any(os.access(os.path.join(folder, marker), os.F_OK) for marker in markers):
        if folder == os.path.dirname(folder):
            return False
        folder = os.path.dirname(folder)
    return True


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


def discard_staging(staging: str) -> None:
    """Undo ``_create_suite_folder``. This fails if anything else is inside."""
    for name in (BARRIER, SENTINEL):
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{staging}/{name}")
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
