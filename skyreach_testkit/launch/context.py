"""Turns a test's request into the exact program, environment and folder of one command."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from ..text.arguments import StrPath, as_words
from ..text.display import command_line
from . import environment, lookup
from .aliases import write_alias
from .clock import Clock

_PLACEHOLDER = re.compile(r"\{(repo|home|project)\}")


@dataclass
class Launch:
    """Exactly what one command starts with."""

    words: list[str]  # As the test wrote them.
    argv: list[str]
    env: dict[str, str]
    overrides: dict[str, str | None]
    cwd: str
    subfolder: str  # The cwd as seen from the repo; empty for the repo itself.
    search_path: list[str]
    programs: list[str]  # Its own, and those of the aliases.
    imports_project: bool
    clock: Clock | None
    stubs: list[str]

    @functools.cached_property
    def command_line(self) -> str:
        return command_line(self.words, self.subfolder)


class Context:
    """The folders that commands run among. ``private`` is the kit's, and ``tmp`` a short path."""

    def __init__(
        self, *, repo: str, home: str, tmp: str, private: str, project: str, start_folder: str
    ) -> None:
        self.repo, self.home, self.tmp, self.private, self.project = repo, home, tmp, private, project
        self._start_folder = start_folder
        self._tool_folders = lookup.tool_folders(project)
        self._alias_folder = f"{private}/aliases"
        self._aliases_written: dict[str, list[str]] = {}
        self._has_aliases = os.path.isdir(self._alias_folder)
        self._inherited: tuple[object, dict[str, str]] = (None, {})
        self._pinned = {
            **environment.PINNED,
            **environment.private_folders(repo, home, tmp),
            # Git honours a ceiling only above the folder where it starts.
            "GIT_CEILING_DIRECTORIES": self._listable(os.path.dirname(repo)),
            "GIT_CONFIG_SYSTEM": f"{private}/gitconfig",
        }
        with contextlib.suppress(FileExistsError), open(f"{private}/gitconfig", "xb") as file:
            file.write(environment.GIT_CONFIG.encode())

    def prepare(
        self,
        args: Iterable[StrPath],
        *,
        entry: Iterable[StrPath] = (),
        env: Mapping[str, str | None],
        cwd: str,
        clock: Clock | None = None,
        stubs: str | None = None,
        aliases: Mapping[str, list[str]] | None = None,
        tty: bool = False,
        size: tuple[int, int] = (80, 24),
        imports_project: bool = False,
    ) -> Launch:
        start = [self.expand(word) for word in as_words(entry, "entry")]
        rest = as_words(args, "args")
        if not start and not rest:
            raise ValueError("there is nothing to run: pass args or entry=, or set the class's command_entry")
        overrides = {name: value and self.expand(value) for name, value in env.items()}
        pinned = {**self._pinned, "PWD": cwd, **(clock.variables() if clock else {})}
        pinned["COLUMNS"], pinned["LINES"] = map(str, size)
        if tty:
            pinned["TERM"] = "xterm"  # Menus ignore the arrow keys on a dumb terminal.
        variables = environment.layered(self.parent_environment(), pinned, overrides)

        path = variables.get("PATH", os.defpath)
        aliased = [self._install_alias(*alias, path, stubs) for alias in (aliases or {}).items()]
        search_path = [*([stubs] if stubs else []), *self.search_path(path)]
        argv = [*lookup.anchored(start, self.project, self.repo, cwd), *rest]
        argv[0] = lookup.find_program(argv[0], search_path, cwd, self.project)

        if first := [*([stubs] if stubs else []), *[self._alias_folder] * self._has_aliases]:
            variables["PATH"] = _joined(*map(self._listable, first), path)
        imports_project = imports_project or lookup.runs_module_with_this_python(argv)
        if imports_project:
            variables["PYTHONPATH"] = _joined(variables.get("PYTHONPATH"), self._packages())
        if clock:
            clock.preload(variables, self._listable(clock.install(self.private)))
        subfolder = "" if cwd == self.repo else os.path.relpath(cwd, self.repo)
        return Launch(
            words=[*start, *rest],
            argv=argv,
            env=variables,
            overrides=overrides,
            cwd=cwd,
            subfolder=subfolder,
            search_path=search_path,
            programs=[argv[0], *aliased],
            imports_project=imports_project,
            clock=clock,
            stubs=sorted(os.listdir(stubs)) if stubs else [],
        )

    def search_path(self, path: str) -> Sequence[str]:
        """Where the kit looks for a program, after the stubs."""
        return [*[self._alias_folder] * self._has_aliases, *self._tool_folders, *path.split(os.pathsep)]

    def _install_alias(self, name: str, entry: list[str], path: str, stubs: str | None) -> str:
        """Return its program. That is looked up now, so that an alias can have its own program's name."""
        words = lookup.anchored(list(map(self.expand, entry)), self.project, self.repo)
        argv = lookup.anchored(words, self.repo)
        if "/" not in argv[0]:
            folders = [*([stubs] if stubs and argv[0] != name else []), *self._tool_folders, *path.split(":")]
            argv[0] = lookup.find_program(argv[0], folders, self.repo, self.project)
        if self._aliases_written.get(name) != argv:
            python_path = self._packages() if lookup.runs_module_with_this_python(argv) else ""
            write_alias(f"{self._alias_folder}/{name}", argv, python_path)
            self._aliases_written[name], self._has_aliases = argv, True
        return argv[0]

    def _packages(self) -> str:
        return _joined(*map(self._listable, filter(os.path.isdir, (self.project, f"{self.project}/src"))))

    def expand(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda match: getattr(self, match[1]), text)

    def parent_environment(self) -> dict[str, str]:
        # Decoding os.environ takes a tenth as long as running `true`; comparing its raw form is free.
        current = dict(getattr(os.environ, "_data", os.environ))
        if current != self._inherited[0]:
            self._inherited = (current, environment.inherited(self._start_folder, self._listable))
        return self._inherited[1]

    def _listable(self, folder: str) -> str:
        """A spelling that can stand in a list like PATH, where a colon can't be escaped."""
        if os.pathsep not in folder:
            return folder
        link = f"{self.tmp}/.link-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
        with contextlib.suppress(FileExistsError):
            os.symlink(folder, link)
        return link


def _joined(*folders: str | None) -> str:
    return os.pathsep.join(filter(None, folders))
