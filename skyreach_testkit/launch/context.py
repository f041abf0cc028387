"""Turns a test's request into the exact program, environment and folder of one command."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..storage.place import Place
from ..system.writing import write_file
from ..text.arguments import StrPath, as_words
from ..text.display import command_line
from . import environment, lookup
from .aliases import write_alias
from .caches import Caches
from .clock import SHIMS, Clock
from .git_config import system_config
from .toolchains import XDG_FOLDERS, lend_tool_versions

_LONGEST_HOME_FOR_GPG = 102 - len("/.gnupg/S.gpg-agent.browser")
_PLACEHOLDER = re.compile(r"\{(repo|home|project)\}")


@dataclass(frozen=True)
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
    bytecode: str | None  # The shared folder that it writes Python's bytecode to.
    project_files: list[str]  # Those of the entry's words that name a file of the project.
    imports_project: bool
    clock: Clock | None
    stubs: list[str]
    readable: Sequence[str] = ()  # Other folders that it must be able to read, such as those of builds.

    def reading(self, folders: Iterable[str]) -> Launch:
        return replace(self, readable=[*self.readable, *folders])

    @functools.cached_property
    def command_line(self) -> str:
        return command_line(self.words, self.subfolder)


class Context:
    """The folders that one sandbox's commands run among."""

    def __init__(self, place: Place, project: str, start_folder: str) -> None:
        """Makes what is missing of them. ``remove_short_paths`` undoes what that puts outside the base."""
        self.repo, self.home, self.private, self.project = place.repo, place.home, place.companion, project
        for folder in (place.home, place.tmp):
            if not os.path.isdir(folder):
                os.mkdir(folder, 0o700)
        self.made_in_home = _make_folders(place.home, (".local", *XDG_FOLDERS.values()))
        lend_tool_versions(place.home)
        # A socket's path is cut at 108 bytes. The link isn't TMPDIR itself, or `find` wouldn't enter that.
        self.short = place.make_short_link()
        self.tmp = f"{self.short}/tmp"
        self.sockets = place.make_socket_folder() or self.tmp
        self._base, self._start_folder = place.base, start_folder
        self._tool_folders = lookup.tool_folders(project)
        self._alias_folder = f"{self.private}/aliases"
        self._aliases_written: dict[str, list[str]] = {}
        self._has_aliases = os.path.isdir(self._alias_folder)
        self._pinned = {
            **environment.PINNED,
            **environment.private_folders(self.repo, self.home, self.tmp),
            "TMUX_TMPDIR": self.sockets,
            # Git honours a ceiling only above the folder where it starts.
            "GIT_CEILING_DIRECTORIES": self._listable(place.suite_folder),
            "GIT_CONFIG_SYSTEM": f"{self.private}/gitconfig",
        }
        with contextlib.suppress(FileExistsError):
            write_file(f"{self.private}/gitconfig", system_config(project), 0o644)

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
        caches: Caches | None = None,
    ) -> Launch:
        start = [self.expand(word) for word in as_words(entry, "entry")]
        rest = as_words(args, "args")
        if not start and not rest:
            raise ValueError("there is nothing to run: pass args or entry=, or set the class's command_entry")
        overrides = {name: value and self.expand(value) for name, value in env.items()}
        pinned = {**self._pinned, "PWD": cwd, **(clock.variables() if clock else {})}
        pinned["COLUMNS"], pinned["LINES"] = map(str, size)
        if "HOME" not in overrides and len(os.fsencode(self.home)) > _LONGEST_HOME_FOR_GPG:
            pinned["GNUPGHOME"] = f"{self.short}/home/.gnupg"  # The same folder, by a shorter path.
        if tty:
            pinned["TERM"] = "xterm"  # Menus ignore the arrow keys on a dumb terminal.
        variables = environment.layered(self.parent_environment(), pinned, overrides)

        path = variables.get("PATH", os.defpath)
        aliased = [] if aliases is None else self._install_aliases(aliases, path, stubs)
        search_path = [*([stubs] if stubs else []), *self.search_path(path)]
        argv = [*lookup.anchored(start, self.project, self.repo, cwd), *rest]
        project_files = [word for word, found in zip(start, argv, strict=False) if word != found]
        argv[0] = lookup.find_program(argv[0], search_path, cwd, self.project)
        if not (stubs and argv[0].startswith(f"{stubs}/")):
            lookup.require_script(argv[: len(start)], cwd, self.project)

        if first := [*([stubs] if stubs else []), *[self._alias_folder] * self._has_aliases]:
            variables["PATH"] = _joined(*map(self._listable, first), path)
        imports_project = imports_project or lookup.runs_module_with_this_python(argv)
        if imports_project:
            variables["PYTHONPATH"] = _joined(variables.get("PYTHONPATH"), self._packages())
        programs = [argv[0], *aliased]
        words = [*argv, *(word for alias in self._aliases_written.values() for word in alias)]
        if bytecode := caches.warm(words, programs, variables) if caches else None:
            own_names = map(os.path.basename, (self.repo, self.short))
            variables["SKYREACH_BYTECODE"] = "/".join([*own_names, bytecode])
        if clock:
            variables["NODE_OPTIONS"] = clock.node_options(variables.get("NODE_OPTIONS", ""))
        if clock or bytecode:
            variables["PYTHONPATH"] = _joined(self._listable(SHIMS), variables.get("PYTHONPATH"))
        subfolder = "" if cwd == self.repo else os.path.relpath(cwd, self.repo)
        return Launch(
            words=[*start, *rest],
            argv=argv,
            env=variables,
            overrides=overrides,
            cwd=cwd,
            subfolder=subfolder,
            search_path=search_path,
            programs=programs,
            bytecode=bytecode,
            project_files=project_files,
            imports_project=imports_project,
            clock=clock,
            stubs=sorted(os.listdir(stubs)) if stubs else [],
        )

    def search_path(self, path: str) -> Sequence[str]:
        """Where the kit looks for a program, after the stubs."""
        return [*[self._alias_folder] * self._has_aliases, *self._tool_folders, *path.split(os.pathsep)]

    def _install_aliases(self, aliases: Mapping[str, list[str]], path: str, stubs: str | None) -> list[str]:
        """Return their programs."""
        for name in self._aliases_written.keys() - aliases.keys():
            os.unlink(f"{self._alias_folder}/{name}")
            del self._aliases_written[name]
        return [self._install_alias(name, entry, path, stubs) for name, entry in aliases.items()]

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
        env = environment.inherited(self._start_folder, (self.project, self._base), self._listable)
        # Last, so that a command's children find what the kit finds, and no name changes its meaning.
        path = env.get("PATH", os.defpath)
        tools = [folder for folder in self._tool_folders if folder not in path.split(os.pathsep)]
        env["PATH"] = _joined(path, *map(self._listable, filter(os.path.isdir, tools)))
        return env

    def _listable(self, folder: str) -> str:
        """A spelling that can stand in a list like PATH, where a colon can't be escaped."""
        if os.pathsep not in folder:
            return folder
        link = f"{self.short}/link-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
        with contextlib.suppress(FileExistsError):
            os.symlink(folder, link)
        return link


def _make_folders(parent: str, names: Iterable[str]) -> list[str]:
    """Return those that were missing. A layout may have put a file, or a link, in the way."""
    made = []
    for folder in (f"{parent}/{name}" for name in names):
        with contextlib.suppress(OSError):
            if not os.path.islink(os.path.dirname(folder)):
                os.mkdir(folder)
                made.append(folder)
    return made


def _joined(*folders: str | None) -> str:
    return os.pathsep.join(filter(None, folders))
