"""The paths that a test gives (relative to the repo, absolute, or from ``~/``), and access through them."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from ..environment.layers import BACK_TO_PRIVATE_HOME
from ..files.nodes import Node, checked_mode, node_for
from ..files.tree import is_within, read_file
from ..storage.paths import SandboxPaths
from ..system import files, slashed
from ..system.writing import write_file
from ..text.arguments import DEEPEST
from ..text.display import brief, hidden, one_line


class Surroundings(NamedTuple):
    """What a sandbox puts into its commands' output that isn't the program's doing."""

    placeholders: dict[str, str]  # By the path that each stands for.
    unique_names: list[str]  # Each ends in a part that is new in every run.


def locate(paths: SandboxPaths, path: str) -> str:
    """Return the absolute form of a path that the test gave."""
    path = slashed.of(path)
    if path == "~" or path.startswith("~/"):
        return (paths.moved_home() or paths.home) + path[1:]
    return slashed.join(paths.repo, path)


def is_in_sandbox(paths: SandboxPaths, path: str) -> bool:
    return any(is_within(path, folder, follow_links=True) for folder in (paths.repo, paths.home, paths.tmp))


def names_sandbox(paths: SandboxPaths, path: str) -> bool:
    """Tell whether the path has the name of the repo or its companion in it. Only the text counts."""
    return os.path.normcase(f"/{paths.name}") in os.path.normcase(path)


def read_path(paths: SandboxPaths, path: str) -> tuple[bytes, str]:
    """Return the content, and the name to use in messages."""
    located = locate(paths, path)
    return read_file(located), one_line(located)


def writable_path(paths: SandboxPaths, path: str) -> str:
    """Return where the path really leads. Raise ``ValueError`` if that is outside the sandbox."""
    real = slashed.realpath(locate(paths, path))
    if not is_in_sandbox(paths, real):
        cure = _cure_for_outside(paths, path, "write to a path in the repo, or under '~/'")
        raise ValueError(f"{hidden(path)!r} resolves to {one_line(real)}, outside the sandbox: {cure}")
    if is_within(real, paths.home, follow_links=True):
        os.makedirs(paths.home, 0o700, exist_ok=True)
    return real


def _cure_for_outside(paths: SandboxPaths, path: str, usual: str) -> str:
    is_moved = path.startswith("~") and paths.moved_home()
    return (
        f"the test has moved HOME there. Use pathlib with sandbox.home, or {BACK_TO_PRIVATE_HOME}"
        if is_moved
        else usual
    )


def write_path(
    paths: SandboxPaths, path: str, content: object, mode: int | None, written: dict[str, Node]
) -> Path:
    """Write a file or make a folder. A file in the repo or the home is added to ``written``."""
    path = slashed.of(path)
    node = node_for(path, content)
    exact_mode = None if mode is None else checked_mode(mode, path)
    real = writable_path(paths, path)
    files.check_name(os.path.splitdrive(path)[1])
    if node.kind == "file" and os.path.isdir(real):
        raise IsADirectoryError(f"{hidden(path)!r} is a folder: give the path of a file in it")
    try:
        os.makedirs(real if node.kind == "folder" else os.path.dirname(real), exist_ok=True)
    except RecursionError:
        raise ValueError(f"{brief(path)} has too many folders: keep to {DEEPEST} levels") from None
    if node.kind == "file":
        _replace_file(real, node, exact_mode)
    with contextlib.suppress(FileNotFoundError):  # A running program may have taken the file at once.
        if exact_mode is not None:
            files.set_mode(real, exact_mode)
        for area, prefix in ((paths.repo, ""), (paths.home, "~/")):
            if node.kind == "file" and is_within(real, area, follow_links=True):
                name = slashed.relpath(real, slashed.realpath(area))
                written[prefix + name] = Node("file", node.data, files.permissions(os.stat(real)) & 0o777)
    return Path(slashed.normpath(locate(paths, path)))


def _replace_file(real: str, node: Node, exact_mode: int | None) -> None:
    """Write a new file. Unless a mode is given, it has that of the file which it replaces."""
    mode = node.mode
    with contextlib.suppress(FileNotFoundError):
        mode = files.permissions(os.stat(real)) & 0o777 | mode & 0o111
        # Written in place, a hard link would change its twin outside the sandbox.
        files.remove_file(real)
    write_file(real, node.data, mode if exact_mode is None else exact_mode)


def working_folder(paths: SandboxPaths, cwd: str) -> str:
    folder = slashed.normpath(locate(paths, cwd))
    # Outside, nothing would keep git from the developer's checkout.
    if not is_in_sandbox(paths, folder):
        cure = _cure_for_outside(paths, cwd, "give a folder in the repo, or under '~/'")
        raise ValueError(f"cwd={hidden(cwd)!r} is outside the sandbox: {cure}")
    if not os.path.isdir(folder):
        raise NotADirectoryError(
            f"cwd={hidden(cwd)!r} is not a folder ({one_line(folder)}): add it to the layout, or create it"
        )
    return paths.repo if os.path.normcase(folder) == os.path.normcase(paths.repo) else folder


def path_placeholders(paths: SandboxPaths, given_base: str, project: str) -> dict[str, str]:
    """Each path by which a program may know this sandbox, and what a snapshot shows for it."""
    folders = {
        project: "[PROJECT]",
        paths.repo: "[REPO]",
        paths.companion: "[REPO].kit",
        paths.home: "[HOME]",
        paths.tmp: "[TMP]",
    }
    spellings = {paths.name: "[REPO_NAME]", os.path.basename(paths.companion): "[REPO_NAME].kit"}
    real_suite = slashed.realpath(paths.suite_folder)
    for folder, placeholder in folders.items():
        given = given_base + folder.removeprefix(paths.base) if folder != project else folder
        is_in_suite = folder != project and not files.is_link(folder)
        real = (
            real_suite + folder.removeprefix(paths.suite_folder) if is_in_suite else slashed.realpath(folder)
        )
        for spelling in (folder, given, real):
            spellings[spelling] = placeholder
    spellings[slashed.relpath(paths.repo, project)] = "[REPO]"
    spellings.pop("/", None)
    return spellings
