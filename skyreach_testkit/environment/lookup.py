"""From the words that a test wrote to the program that runs.

The first section finds the program, or says how to. The second reads the options of known interpreters, and
the third decides which copy of a module ``python -m`` runs.
"""

import contextlib
import functools
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import PathFinder
from importlib.util import find_spec
from typing import NamedTuple

from ..files.tree import is_within
from ..system import programs, slashed
from ..text.display import hidden, indented

_IS_SCRIPT = functools.partial(re.fullmatch, r"[^*?:]+\.([cm]?[jt]sx?|py|sh|rb|pl)")
_OWN_FOLDER = os.path.dirname(slashed.abspath(__file__))
_STANDARD_LIBRARY = slashed.realpath(os.path.dirname(os.__file__))
_WHERE_SET = "the entry (entry=, or the class attribute that gives it, such as command_entry)"


def anchored(
    entry: Sequence[str], project: str, *local_folders: str, env: Mapping[str, str] = os.environ
) -> list[str]:
    """Make the first two words absolute where they name a file that only the project has."""

    def anchor(word: str, is_program: bool) -> str:
        path = slashed.of(word)
        if slashed.isabs(path) or not ("/" in path or "." in path):
            return word
        names = {path, *programs.file_names(path, env)} if is_program and "/" in path else {path}

        def is_in(folder: str) -> bool:
            return any(os.path.isfile(f"{folder}/{name}") for name in names)

        if is_in(project) and not any(map(is_in, local_folders)):
            return os.path.normpath(f"{project}/{path}")
        return word

    return [*map(anchor, entry[:2], (True, False)), *entry[2:]]


def require_script(entry: Sequence[str], cwd: str, project: str, path: str) -> None:
    """Raise if the entry gives an interpreter a script that doesn't exist.

    The interpreter would report that as a stack trace, with an exit code that a test may expect.
    """
    invocation = invocation_of(entry)
    script = invocation.script
    if script is None or not _IS_SCRIPT(os.path.splitdrive(script)[1]):
        return
    names = [script]
    if script.endswith(("js", "jsx")):  # tsx takes main.js for main.ts or main.tsx.
        stem = script.removesuffix("x").removesuffix("js")
        names += [f"{stem}ts", f"{stem}tsx"]
    folders = [cwd]
    if invocation.family == "sh" and "/" not in script:  # bash also looks on PATH.
        folders += programs.entries_of(path)
    if not any(os.path.exists(os.path.join(cwd, folder, name)) for folder in folders for name in names):
        raise FileNotFoundError(
            f"can't find the script {hidden(script)!r} in {cwd}. Correct {_WHERE_SET}. Only its second word "
            f"is looked for in the project, {project}; a later one can start with {{project}}/"
        )


@functools.lru_cache(maxsize=16)
def tool_folders(project: str) -> list[str]:
    """Where programs are looked for before the machine's PATH."""
    parts = project.rstrip("/").split("/")
    # The top of a network path is //server/share.
    top = os.path.splitdrive(project)[0].count("/")
    modules = ["/".join([*parts[:length], "node_modules/.bin"]) for length in range(len(parts), top, -1)]
    return [*modules, *programs.python_folders()]


def which(name: str, folders: Sequence[str], cwd: str, env: Mapping[str, str] = os.environ) -> str | None:
    """Return the first program of that name in these folders. On Windows, ``env`` gives its endings."""
    file_names = programs.file_names(name, env)
    for folder in folders:
        for file in file_names:
            path = f"{folder}/{file}" if folder.startswith("/") else slashed.join(cwd, folder, file)
            if os.access(path, os.X_OK) and not os.path.isdir(path):
                return path
    return None


def find_program(
    word: str,
    folders: Sequence[str],
    cwd: str,
    project: str,
    *,
    is_entry: bool = True,
    env: Mapping[str, str] = os.environ,
) -> str:
    """Return the path of the program that a command's first word names, or raise with a cure."""
    if os.path.dirname(word):
        path: str | None = _file_of(word, cwd, env) or slashed.join(cwd, word)
    else:
        path = which(word, folders, cwd, env)
    if path is None or not os.path.exists(path):
        cure = _cure_for_missing(hidden(word), folders, cwd, project, is_entry, env)
        raise FileNotFoundError(f"can't find the program {hidden(word)!r}. {cure}")
    if os.path.isdir(path):
        raise PermissionError(f"{path} is a folder, not an executable file. Name the program in it")
    if not programs.is_executable(path):
        raise PermissionError(
            f"{path} is not an executable file. {programs.NOT_EXECUTABLE.format(_WHERE_SET)}"
        )
    return path


def _file_of(word: str, folder: str, env: Mapping[str, str]) -> str | None:
    """Return the file that a program's name or path leads to from this folder, if there is one."""
    paths = (slashed.join(folder, name) for name in (*programs.file_names(word, env), word))
    return next(filter(os.path.isfile, paths), None)


def _cure_for_missing(
    word: str, folders: Sequence[str], cwd: str, project: str, is_entry: bool, env: Mapping[str, str]
) -> str:
    path = word if os.path.dirname(word) else f"./{word}"
    if _file_of(word, cwd, env):
        return f"The working directory has it, but isn't on PATH: write {path!r}"
    if _file_of(word, project, env):
        if is_entry:
            # A relative path would lead to the repo's file of that name, if there is one.
            full = "{project}/" + slashed.normpath(word)
            return f"The project has {path}: write {full if path == word else path!r} in {_WHERE_SET}"
        return f"The project has {path}, but only an entry is looked for there: pass entry={[path]!r}"
    with contextlib.suppress(ValueError):  # It has no word, or a quote that isn't closed.
        first, *others = shlex.split(word)
        if others and (which(first, folders, cwd, env) or os.path.isfile(os.path.join(project, first))):
            return f"No shell splits it, so give each word by itself: {[first, *others]!r}"
    if not os.path.dirname(word):
        # The kit's own script and the stubs' folder would only mislead.
        theirs = [
            each for each in folders if not each.startswith(_OWN_FOLDER) and not each.endswith(".kit/stubs")
        ]
        return f"Install it, or correct {_WHERE_SET}. Looked in:\n{indented(dict.fromkeys(theirs))}"
    tried = dict.fromkeys([slashed.join(cwd, word), slashed.join(project, word)])
    return (
        f"Build it first, or correct {_WHERE_SET}; "
        f"only an entry is looked for in the project. Tried:\n{indented(tried)}"
    )


def explain_start_failure(error: BaseException, program: str) -> BaseException:
    """Return the error of a failed start, with its likely cause added if one is known."""
    cures = programs.START_FAILURES
    # The error may be about the working directory instead. On Windows it names no file.
    if isinstance(error, OSError) and error.errno in cures and error.filename in (program, None):
        return OSError(error.errno, f"can't start {program}: {error.strerror}: {cures[error.errno]}")
    return error


def find_git(project: str, path: str) -> str:
    """The real git, for the kit's own use. ``path`` is the commands' PATH, which has no stubs."""
    found = which("git", [*tool_folders(project), *programs.entries_of(path)], os.curdir)
    if found is None:
        raise FileNotFoundError(
            "git is needed here, but it isn't on PATH: install git 2.32 or later, or do without init_git"
        )
    return found


# The options that a command gives its interpreter. The words after the script are never read.


class _Syntax(NamedTuple):
    """Patterns for an interpreter's names, and for the options that are known to come before a script."""

    names: str
    without_value: str
    with_value: str


_PYTHON_FLAGS = "[bBdEiIOPqRsSuvx]"
_FAMILIES = {
    "python": _Syntax(
        names=r"(python|pypy)[\d.]*t?",
        without_value=rf"-{_PYTHON_FLAGS}+|-{_PYTHON_FLAGS}*[WX].+",
        with_value=rf"-{_PYTHON_FLAGS}*[WX]|--check-hash-based-pycs",
    ),
    "node": _Syntax(
        names=r"node|nodejs|tsx|ts-node|bun|deno",
        without_value=(
            r"--(?!(eval|print|run)=)[\w-]+=.*|--(no|enable|preserve)-[\w-]+|--inspect(-brk|-wait)?"
            r"|--(trace|throw|pending)-(warnings|deprecation|uncaught|exit)|--expose[-_]gc|--esm|--bun"
            r"|--experimental-([a-z]+-(types|modules)|sqlite|permission)|--permission|--transpile-only"
        ),
        with_value=r"-[rC]|--(require|import|(experimental-)?loader|tsconfig|conditions|env-file)",
    ),
    "sh": _Syntax(
        names=r"(ba)?sh",
        without_value=r"-[aeflnuvxCE]+|--(norc|noprofile|posix|login)",
        with_value=r"-[aeflnuvxCE]*[oO]|--rcfile|--init-file",
    ),
    "ruby": _Syntax(names=r"ruby", without_value=r"-w|-W.*|-[Ir].+", with_value=r"-[Ir]"),
    "perl": _Syntax(names=r"perl", without_value=r"-[wWtT]+|-[IM].+", with_value=r"-I"),
}
_NAMES_MODULE = functools.partial(re.match, rf"-{_PYTHON_FLAGS}*m")
_IGNORES_PYTHONPATH = functools.partial(re.match, rf"-{_PYTHON_FLAGS}*[IES]")
_LOADS_TSX = functools.partial(re.fullmatch, r"(.*[=/])?tsx(/.*)?")


class Invocation(NamedTuple):
    """A command's interpreter, options and script. All are empty if it is no known interpreter."""

    family: str = ""
    options: Sequence[str] = ()  # With their values, and the one that ended the reading.
    script: str | None = None  # None also after an option that is not known, since a value may follow that.

    @property
    def runs_module(self) -> bool:
        return self.family == "python" and any(map(_NAMES_MODULE, self.options))

    @property
    def imports_sitecustomize(self) -> bool:
        return self.family == "python" and not any(map(_IGNORES_PYTHONPATH, self.options))

    @property
    def loads_tsx(self) -> bool:
        return self.family == "node" and any(map(_LOADS_TSX, self.options))


def invocation_of(argv: Sequence[str], family: str = "") -> Invocation:
    """Parse a command up to its script. Without a ``family``, the program's name decides the syntax."""
    if argv and not family:
        family = _family_of(argv[0])
    if not family:
        return Invocation()
    syntax = _FAMILIES[family]
    options: list[str] = []
    words = iter(argv[1:])
    for word in words:
        if not word.startswith("-"):
            return Invocation(family, options, script=word)
        options.append(word)
        if re.fullmatch(syntax.with_value, word):
            options.append(next(words, ""))
        elif not re.fullmatch(syntax.without_value, word):
            break
    return Invocation(family, options)


@functools.lru_cache(maxsize=256)
def _family_of(program: str) -> str:
    for family, syntax in _FAMILIES.items():
        if re.fullmatch(syntax.names, programs.name_of(program)):
            return family
    return ""


def without_env(argv: Sequence[str]) -> Sequence[str]:
    """Strip a leading ``env`` and its settings: ``env -S A=1 node x`` gives ``node x``."""
    if not argv or os.path.basename(argv[0]) != "env":
        return argv
    for position, word in enumerate(argv[1:], 1):
        if not word.startswith("-") and "=" not in word:
            return argv[position:]
    return argv


def shebang_of(program: str) -> list[str]:
    """The words of a script's ``#!`` line. Another kind of program has none."""
    with contextlib.suppress(OSError), open(program, "rb", buffering=0) as file:
        first_line, _, rest = file.read(512).partition(b"\n")
        if first_line == b"#!/bin/sh" and rest.startswith(b"'''exec'"):
            return ["python"]  # So pip and uv start a script whose interpreter's path won't fit on the line.
        if first_line.startswith(b"#!"):
            return os.fsdecode(first_line.removeprefix(b"#!")).split()
    return []


# Which copy of a module `python -m` runs.


def project_folders(project: str) -> list[str]:
    """Return the folders that may hold the project's packages."""
    return list(filter(os.path.isdir, (project, f"{project}/src")))


def import_folders(argv: Sequence[str], project: str) -> list[str]:
    """Return what ``PYTHONPATH`` needs so that ``python -m`` runs the copy that the test would import.

    That is nothing for another command, and nothing if the project is installed, as under tox.
    """
    invocation = invocation_of(argv, "python")
    if not invocation.runs_module or not _is_this_python(argv[0]):
        return []
    option, *later = argv[len(invocation.options) :]
    module = option.partition("m")[2] or "".join(later[:1])
    own = project_folders(project)
    tests_copy = _import_root(module)
    if tests_copy is None:
        return own
    # A tool or a test's helper may go on to import the project, which must not then hide an installed copy.
    others = [folder for folder in own if slashed.realpath(folder) != tests_copy]
    names = [module, *_modules_in(others)] if others else []
    if any(_is_installed(_import_root(name)) and _import_root(name, others) for name in names):
        others = []
    if _is_installed(tests_copy) or is_within(tests_copy, _STANDARD_LIBRARY):
        return others
    return [next((folder for folder in own if slashed.realpath(folder) == tests_copy), tests_copy), *others]


def _import_root(module: str, folders: list[str] | None = None) -> str | None:
    """Return the real folder from which this process would import a module, or the first of ``folders``.

    Nothing is imported. That would run the code of the packages above it.
    """
    for depth, name in enumerate([*module.split("."), "__main__"]):
        try:
            spec = find_spec(name) if folders is None else PathFinder.find_spec(name, folders)
        except (ImportError, ValueError):  # The name is empty, or the test has put a mock in sys.modules.
            spec = None
        if spec is None:
            break
        if spec.origin and spec.has_location:
            is_package = spec.submodule_search_locations is not None
            return slashed.realpath(
                os.path.join(os.path.dirname(spec.origin), *[".."] * (depth + is_package))
            )
        folders = list(spec.submodule_search_locations or ())  # A namespace package may be in several.
    return None


def _modules_in(folders: list[str]) -> list[str]:
    """Return the names of the modules and the regular packages in these folders."""
    import pkgutil  # Only now, since few commands need it.

    return [module.name for module in pkgutil.iter_modules(folders)]


def _is_installed(root: str | None) -> bool:
    return os.path.basename(root or "") in ("site-packages", "dist-packages")


def _is_this_python(program: str) -> bool:
    is_same_file = os.path.realpath(program) == os.path.realpath(sys.executable)
    return is_same_file and not is_python_of_another_environment(program)


def is_python_of_another_environment(program: str) -> bool:
    """Whether this is the Python of a virtual environment other than the suite's.

    It may be a link to the suite's Python, but must find only what is installed in its own environment.
    """
    if _family_of(program) != "python":
        return False
    return _virtual_environment_of(program) not in (None, _virtual_environment_of(sys.executable))


def _virtual_environment_of(program: str) -> str | None:
    folder = os.path.dirname(os.path.abspath(program))
    for candidate in (folder, os.path.dirname(folder)):
        if os.path.isfile(f"{candidate}/pyvenv.cfg"):
            return os.path.realpath(candidate)
    return None
