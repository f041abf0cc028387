"""From the words that a test wrote to the program that runs."""

import contextlib
import errno
import functools
import os
import re
import shlex
import sysconfig
from collections.abc import Sequence

from ..text.display import indented
from .interpreters import invocation_of

_IS_SCRIPT = re.compile(r"[^*?:]+\.([cm]?[jt]sx?|py|sh|rb|pl)").fullmatch
_OWN_FOLDER = os.path.dirname(os.path.abspath(__file__))
_WHERE_SET = "the entry (entry=, or the class attribute that gives it, such as command_entry)"


def anchored(entry: Sequence[str], project: str, *local_folders: str) -> list[str]:
    """Make the first two words absolute where they name a file that only the project has."""

    def anchor(word: str) -> str:
        is_relative_path = not word.startswith("/") and ("/" in word or "." in word)
        if (
            is_relative_path
            and os.path.isfile(f"{project}/{word}")
            and not any(os.path.isfile(f"{folder}/{word}") for folder in local_folders)
        ):
            return os.path.normpath(f"{project}/{word}")
        return word

    return [*map(anchor, entry[:2]), *entry[2:]]


def require_script(entry: Sequence[str], cwd: str, project: str, path: str) -> None:
    """Raise if the entry gives an interpreter a script that doesn't exist.

    The interpreter would report that as a stack trace, with an exit code that a test may expect.
    """
    invocation = invocation_of(entry)
    script = invocation.script
    if script is None or not _IS_SCRIPT(script):
        return
    names = [script]
    if script.endswith(("js", "jsx")):  # tsx takes main.js for main.ts or main.tsx.
        stem = script.removesuffix("x").removesuffix("js")
        names += [f"{stem}ts", f"{stem}tsx"]
    folders = [cwd]
    if invocation.family == "sh" and "/" not in script:  # bash also looks on PATH.
        folders += path.split(os.pathsep)
    if not any(os.path.exists(os.path.join(cwd, folder, name)) for folder in folders for name in names):
        raise FileNotFoundError(
            f"can't find the script {script!r} in {cwd}. Correct {_WHERE_SET}. Only its second word is "
            f"looked for in the project, {project}; a later one can start with {{project}}/"
        )


def tool_folders(project: str) -> list[str]:
    """Where programs are looked for before the machine's PATH."""
    parts = project.rstrip("/").split("/")
    modules = ["/".join([*parts[:length], "node_modules/.bin"]) for length in range(len(parts), 0, -1)]
    return [*modules, _scripts_folder()]


@functools.cache
def _scripts_folder() -> str:
    return sysconfig.get_path("scripts")


def which(name: str, folders: Sequence[str], cwd: str) -> str | None:
    for folder in folders:
        path = f"{folder}/{name}" if folder.startswith("/") else os.path.join(cwd, folder, name)
        if os.access(path, os.X_OK) and not os.path.isdir(path):
            return path
    return None


def find_program(word: str, folders: Sequence[str], cwd: str, project: str, *, is_entry: bool = True) -> str:
    """Return the path of the program that a command's first word names, or raise with a cure."""
    path = os.path.join(cwd, word) if "/" in word else which(word, folders, cwd)
    if path is None or not os.path.exists(path):
        raise FileNotFoundError(
            f"can't find the program {word!r}. {_cure_for_missing(word, folders, cwd, project, is_entry)}"
        )
    if os.path.isdir(path):
        raise PermissionError(f"{path} is a folder, not an executable file. Name the program in it")
    if not os.access(path, os.X_OK):
        raise PermissionError(
            f"{path} is not an executable file. Run chmod +x on it, or put its interpreter first "
            f"in {_WHERE_SET}. On a noexec mount, no file is executable"
        )
    return path


def _cure_for_missing(word: str, folders: Sequence[str], cwd: str, project: str, is_entry: bool) -> str:
    path = word if "/" in word else f"./{word}"
    if os.path.isfile(os.path.join(cwd, word)):
        return f"The working directory has it, but isn't on PATH: write {path!r}"
    if os.path.isfile(os.path.join(project, word)):
        if is_entry:
            # A relative path would lead to the repo's file of that name, if there is one.
            full = "{project}/" + os.path.normpath(word)
            return f"The project has {path}: write {full if path == word else path!r} in {_WHERE_SET}"
        return f"The project has {path}, but only an entry is looked for there: pass entry={[path]!r}"
    with contextlib.suppress(ValueError):  # It has no word, or a quote that isn't closed.
        first, *others = shlex.split(word)
        if others and (which(first, folders, cwd) or os.path.isfile(os.path.join(project, first))):
            return f"No shell splits it, so give each word by itself: {[first, *others]!r}"
    if "/" not in word:
        # The kit's own script and the stubs' folder would only mislead.
        theirs = [
            each for each in folders if not each.startswith(_OWN_FOLDER) and not each.endswith(".kit/stubs")
        ]
        return f"Install it, or correct {_WHERE_SET}. Looked in:\n{indented(dict.fromkeys(theirs))}"
    tried = dict.fromkeys([os.path.join(cwd, word), os.path.join(project, word)])
    return (
        f"Build it first, or correct {_WHERE_SET}; "
        f"only an entry is looked for in the project. Tried:\n{indented(tried)}"
    )


def explain_start_failure(error: BaseException, program: str) -> BaseException:
    """Return the error of a failed start, with its likely cause added if one is known.

    The kernel reports a script's missing interpreter as if the script were missing.
    """
    cures = {
        errno.ENOENT: "the interpreter on its #! line doesn't exist (CRLF line ends have this effect)",
        errno.ENOEXEC: "it is no program for this machine and has no #! line; name its interpreter first",
        errno.EACCES: "if it or its interpreter is under a deny_read path, name that in allow_read",
    }
    if isinstance(error, OSError) and error.errno in cures and error.filename == program:
        return OSError(error.errno, f"can't start {program}: {error.strerror}: {cures[error.errno]}")
    return error


def find_git(project: str, path: str) -> str:
    """The real git, for the kit's own use. ``path`` is the commands' PATH, which has no stubs."""
    found = which("git", [*tool_folders(project), *path.split(os.pathsep)], os.curdir)
    if found is None:
        raise FileNotFoundError(
            "git is needed here, but it isn't on PATH: install git 2.32 or later, or do without init_git"
        )
    return found
