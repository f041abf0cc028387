"""The paths that a test gives (relative to the repo, absolute, or from ``~/``), and access through them."""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from ..files.nodes import Node, node_for
from ..files.reading import read_file
from ..storage.place import Place
from ..system.writing import write_file
from ..text.display import brief, one_line
from ..text.limits import DEEPEST


def locate(place: Place, path: str) -> str:
    if path == "~" or path.startswith("~/"):
        return place.home + path[1:]
    return os.path.join(place.repo, path)


def is_inside(path: str, *folders: str) -> bool:
    """Follows every link but a folder's own last part, which a program may have swapped for one."""
    real = os.path.realpath(path) + "/"
    return any(
        real.startswith(f"{os.path.realpath(os.path.dirname(folder))}/{os.path.basename(folder)}/")
        for folder in folders
    )


def is_in_sandbox(place: Place, path: str) -> bool:
    return is_inside(path, place.repo, place.home, place.tmp)


def read(place: Place, path: str) -> tuple[bytes, str]:
    """Return the content, and the name to use in messages."""
    located = locate(place, path)
    return read_file(located), one_line(located)


def writable_path(place: Place, path: str) -> str:
    """Where the path leads, which must be in the sandbox."""
    real = os.path.realpath(locate(place, path))
    if not is_in_sandbox(place, real):
        raise ValueError(
            f"{path!r} resolves to {one_line(real)}, outside the sandbox: "
            "write to a path in the repo, or under '~/'"
        )
    if is_inside(real, place.home):
        os.makedirs(place.home, 0o700, exist_ok=True)
    return real


def write(place: Place, path: str, content: object, note_written: Callable[[str, Node], None]) -> Path:
    """A file in the repo or the home is noted, by the name that ``show`` gives it."""
    node = node_for(path, content)
    real = writable_path(place, path)
    if node.kind == "file" and os.path.isdir(real):
        raise IsADirectoryError(f"{path!r} is a folder: give the path of a file in it")
    try:
        os.makedirs(real if node.kind == "folder" else os.path.dirname(real), exist_ok=True)
    except RecursionError:
        raise ValueError(f"{brief(path)} has too many folders: keep to {DEEPEST} levels") from None
    if node.kind == "file":
        mode = node.mode
        with contextlib.suppress(FileNotFoundError):
            mode = os.stat(real).st_mode & 0o777 | mode & 0o111
            # Written in place, a hard link would change its twin outside the sandbox.
            os.unlink(real)
        write_file(real, node.data, mode)
        for area, prefix in ((place.repo, ""), (place.home, "~/")):
            if is_inside(real, area):
                name = os.path.relpath(real, os.path.realpath(area))
                note_written(prefix + name, Node("file", node.data, mode))
    return Path(os.path.normpath(locate(place, path)))


def working_folder(place: Place, cwd: str) -> str:
    folder = os.path.normpath(locate(place, cwd))
    # Outside, nothing would keep git from the developer's checkout.
    if not is_in_sandbox(place, folder):
        raise ValueError(f"cwd={cwd!r} is outside the sandbox: give a folder in the repo, or under '~/'")
    if not os.path.isdir(folder):
        raise NotADirectoryError(
            f"cwd={cwd!r} is not a folder ({one_line(folder)}): add it to the layout, or create it"
        )
    return folder


def placeholders(place: Place, given_base: str, project: str) -> dict[str, str]:
    """Each path by which a program may know this sandbox, and what a snapshot shows for it."""
    folders = {
        project: "[PROJECT]",
        place.repo: "[REPO]",
        place.companion: "[REPO].kit",
        place.home: "[HOME]",
        place.tmp: "[TMP]",
    }
    names = {place.name: "[REPO_NAME]", os.path.basename(place.companion): "[REPO_NAME].kit"}
    for folder, placeholder in folders.items():
        given = given_base + folder.removeprefix(place.base) if folder != project else folder
        for spelling in (folder, given, os.path.realpath(folder)):
            names[spelling] = placeholder
    names[os.path.relpath(place.repo, project)] = "[REPO]"
    names.pop("/", None)
    return names
