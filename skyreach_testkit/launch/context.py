"""Turns a test's request into the exact program, environment and folder of one command."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..storage.naming import BUILDS
from ..storage.sandbox_paths import SandboxPaths
from ..system.writing import write_file
from ..text.arguments import StrPath, as_words
from ..text.display import command_line
from . import lookup
from .aliases import AliasFolder
from .caches import Caches
from .clock import SHIMS, Clock
from .environ_watch import EnvironWatch
from .environment import PINNED, Environment, Layered, joined, private_folders
from .git_config import system_config
from .inheritance import Inheritance
from .interpreters import is_python_of_another_environment, runs_module_with_this_python
from .toolchains import XDG_FOLDERS, home_in
from .unset import is_glob

_LONGEST_HOME_FOR_GPG = 102 - len("/.gnupg/S.gpg-agent.browser")
_PLACEHOLDER = re.compile(r"\{(repo|home|project)\}")
_USUAL_SIZE = (80, 24)


@dataclass(frozen=True)
class Replay:
    """The settings of a command that the record keeps, so that ``shell`` can start with the same ones."""

    overrides: dict[str, str | None]
    project_files: list[str]  # Those of the entry's words that name a file of the project.
    imports_project: bool
    clock: Clock | None
    stubs: list[str]


@dataclass(frozen=True)
class Launch:
    """Exactly what one command starts with."""

    words: list[str]  # As the test wrote them.
    argv: list[str]
    env: dict[str, str]
    cwd: str
    subfolder: str  # The cwd as seen from the repo; empty for the repo itself.
    search_path: list[str]
    programs: list[str]  # Its own, and those of the aliases.
    bytecode: str | None  # The shared folder that it writes Python's bytecode to.
    replay: Replay
    readable: Sequence[str] = ()  # Other folders that it must be able to read, such as those of builds.

    def reading(self, folders: Iterable[str]) -> Launch:
        return replace(self, readable=[*self.readable, *folders])

    @functools.cached_property
    def command_line(self) -> str:
        return command_line(self.words, self.subfolder)


class _Home:
    """Manages what the kit itself puts in a sandbox's home."""

    def __init__(self, path: str, real_home: str) -> None:
        self.made: list[str] = []  # The folders that are the kit's doing, each after its parent.
        self._path = path
        self._has_xdg_folders = False
        # asdf reads its default versions from $HOME, and no variable can point it elsewhere.
        real_versions = f"{real_home}/.tool-versions"
        if os.path.isfile(real_versions) and not os.path.lexists(f"{path}/.tool-versions"):
            shutil.copyfile(real_versions, f"{path}/.tool-versions")

    def update_xdg_folders(self, env: Mapping[str, object]) -> None:
        """Make the XDG folders, or remove the empty ones if these settings say ``{"XDG_*": None}``."""
        globs = [name for name in env if name.startswith("XDG_") and is_glob(name)]
        is_wanted = not any(fnmatch.filter(XDG_FOLDERS, glob) for glob in globs)
        if is_wanted and not self._has_xdg_folders:
            self._make_folders()
        elif self._has_xdg_folders and not is_wanted:
            self._remove_unused_folders()
        self._has_xdg_folders = is_wanted

    def _make_folders(self) -> None:
        for name in (".local", *XDG_FOLDERS.values()):
            folder = f"{self._path}/{name}"
            with contextlib.suppress(OSError):  # A layout may have put a file in the way.
                if not self._is_behind_link(folder):
                    os.mkdir(folder)
                    self.made.append(folder)

    def _remove_unused_folders(self) -> None:
        for folder in reversed(self.made.copy()):
            with contextlib.suppress(OSError):  # One that holds something stays.
                if not self._is_behind_link(folder):
                    os.rmdir(folder)
                    self.made.remove(folder)

    def _is_behind_link(self, folder: str) -> bool:
        """Whether the home or the folder's parent is a symlink, which could lead into the real home."""
        return os.path.islink(self._path) or os.path.islink(os.path.dirname(folder))


class Context:
    """The folders of one sandbox, from which ``prepare`` works out how to start each of its commands."""

    def __init__(
        self,
        paths: SandboxPaths,
        project: str,
        start_folder: str,
        watch: EnvironWatch,
        env: Mapping[str, object],
    ) -> None:
        """Make the missing folders. ``remove_short_paths`` removes those outside the base.

        ``env`` is the sandbox's setting, which decides whether the home starts with XDG folders.
        """
        for folder in (paths.home, paths.tmp):
            if not os.path.isdir(folder):
                os.mkdir(folder, 0o700)
        self.repo = paths.repo
        self.home = paths.home
        self.private = paths.companion
        self.project = project
        # It is on PATH before it exists, so that a program which is running already meets a later stub.
        self.stubs = f"{paths.companion}/stubs"
        # A socket's path is cut at 108 bytes. The link isn't TMPDIR itself, or `find` wouldn't enter that.
        self.short = paths.make_short_link()
        self.tmp = f"{self.short}/tmp"
        self.sockets = paths.make_socket_folder() or self.tmp
        self._paths = paths
        self._tool_folders = lookup.tool_folders(project)
        self.aliases = AliasFolder(f"{self.private}/aliases", self._packages)
        inheritance = Inheritance(watch.at_opening, start_folder, (project, paths.base), self._listable)
        self._environment = Environment(watch, inheritance, self._existing_tool_folders)
        self.real_home = home_in(watch.at_opening)  # The developer's, even if the test has set HOME since.
        self._home = _Home(paths.home, self.real_home)
        self.made_in_home = self._home.made  # The same list, so it stays up to date.
        self._home.update_xdg_folders(env)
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
        size: tuple[int, int] = _USUAL_SIZE,
        imports_project: bool = False,
        caches: Caches | None = None,
        internal: bool = False,
    ) -> Launch:
        """Work out one command. An ``internal`` one is the kit's, which ``os.environ`` must not misdirect."""
        start = [self._expand(word) for word in as_words(entry, "entry")]
        rest = as_words(args, "args")
        if not start and not rest:
            raise ValueError("there is nothing to run: pass args or entry=, or set the class's command_entry")
        if not internal:
            self._home.update_xdg_folders(env)
        layered = self._variables(env, cwd, clock, tty, size, internal)
        variables = layered.env

        path = variables.get("PATH", os.defpath)
        aliased = [] if aliases is None else self._install_aliases(aliases, path, stubs)
        search_path = self.search_path(path)
        if stubs:
            search_path.insert(0, stubs)
        argv = [*lookup.anchored(start, self.project, self.repo, cwd), *rest]
        project_files = [word for word, found in zip(start, argv, strict=False) if word != found]
        argv[0] = lookup.find_program(argv[0], search_path, cwd, self.project)
        if os.path.dirname(argv[0]) != stubs:
            lookup.require_script(argv[: len(start)], cwd, self.project, path)

        if self.aliases.exists:
            path = variables["PATH"] = joined(self._listable(self.aliases.path), path)
        if stubs:
            variables["PATH"] = joined(self._listable(stubs), path)
        if not imports_project or is_python_of_another_environment(argv[0]):
            imports_project = runs_module_with_this_python(argv)
        if imports_project:
            variables["PYTHONPATH"] = joined(variables.get("PYTHONPATH"), self._packages())
        commands = [argv, *aliased]
        bytecode = caches.warm(commands, variables, search_path) if caches else None
        self._add_shims(variables, clock, bytecode)
        return Launch(
            words=[*start, *rest],
            argv=argv,
            env=variables,
            cwd=cwd,
            subfolder="" if cwd == self.repo else os.path.relpath(cwd, self.repo),
            search_path=search_path,
            programs=[program for program, *_ in commands],
            bytecode=bytecode,
            replay=Replay(
                overrides=layered.overrides,
                project_files=project_files,
                imports_project=imports_project,
                clock=clock,
                stubs=sorted(os.listdir(stubs)) if stubs and os.path.isdir(stubs) else [],
            ),
        )

    def search_path(self, path: str) -> list[str]:
        """Where the kit looks for a program, after the stubs."""
        folders = [*self._tool_folders, *path.split(os.pathsep)]
        if self.aliases.exists:
            folders.insert(0, self.aliases.path)
        return folders

    def parent_environment(self) -> dict[str, str]:
        return self._environment.inherited(os.environ)

    def _variables(
        self,
        env: Mapping[str, str | None],
        cwd: str,
        clock: Clock | None,
        tty: bool,
        size: tuple[int, int],
        internal: bool,
    ) -> Layered:
        columns, lines = size
        dimensions = {"COLUMNS": str(columns), "LINES": str(lines)}
        pinned = {
            **PINNED,
            **dimensions,
            **private_folders(self.repo, self.home, self.tmp),
            "TMUX_TMPDIR": self.sockets,
            # Git honours a ceiling only above the folder where it starts.
            "GIT_CEILING_DIRECTORIES": self._listable(self._paths.suite_folder),
            "GIT_CONFIG_SYSTEM": f"{self.private}/gitconfig",
        }
        if clock:
            pinned.update(clock.variables())
        if tty:
            pinned["TERM"] = "xterm"  # Menus ignore the arrow keys on a dumb terminal.
        given = {"PWD": cwd}
        if size != _USUAL_SIZE:
            given.update(dimensions)
        overrides = {name: None if value is None else self._expand(value) for name, value in env.items()}
        layered = self._environment.layered(pinned, given, overrides, internal=internal)
        has_usual_homes = "HOME" not in layered.overrides and "GNUPGHOME" not in layered.overrides
        if has_usual_homes and len(os.fsencode(self.home)) > _LONGEST_HOME_FOR_GPG:
            layered.env["GNUPGHOME"] = f"{self.short}/home/.gnupg"  # The same folder, by a shorter path.
        return layered

    def _add_shims(self, variables: dict[str, str], clock: Clock | None, bytecode: str | None) -> None:
        if bytecode:
            variables["SKYREACH_BYTECODE"] = f"{self._paths.name}/{os.path.basename(self.short)}/{bytecode}"
            variables["SKYREACH_BUILDS"] = os.path.join(self._paths.base, BUILDS)
        if clock:
            variables["NODE_OPTIONS"] = clock.node_options(variables.get("NODE_OPTIONS", ""))
        if clock or bytecode:
            variables["PYTHONPATH"] = joined(self._listable(SHIMS), variables.get("PYTHONPATH"))

    def _install_aliases(
        self, aliases: Mapping[str, list[str]], path: str, stubs: str | None
    ) -> list[list[str]]:
        """Write the aliases' scripts, and return their commands.

        Each program is looked up now, so that an alias can have the name of the program that it runs.
        """
        commands = {}
        for name, entry in aliases.items():
            words = lookup.anchored(list(map(self._expand, entry)), self.project, self.repo)
            argv = lookup.anchored(words, self.repo)
            if "/" not in argv[0]:
                folders = [*self._tool_folders, *path.split(os.pathsep)]
                if stubs and argv[0] != name:
                    folders.insert(0, stubs)
                argv[0] = lookup.find_program(argv[0], folders, self.repo, self.project)
            commands[name] = argv
        self.aliases.install(commands)
        return list(commands.values())

    def _existing_tool_folders(self) -> list[str]:
        return [self._listable(folder) for folder in self._tool_folders if os.path.isdir(folder)]

    def _packages(self) -> str:
        folders = filter(os.path.isdir, (self.project, f"{self.project}/src"))
        return joined(*map(self._listable, folders))

    def _expand(self, text: str) -> str:
        folders = {"repo": self.repo, "home": self.home, "project": self.project}
        return _PLACEHOLDER.sub(lambda match: folders[match[1]], text)

    def _listable(self, folder: str) -> str:
        """Return a path to the folder that can stand in a list like PATH: a link, if its own has a colon."""
        if os.pathsep not in folder:
            return folder
        link = f"{self.short}/link-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
        with contextlib.suppress(FileExistsError):
            os.symlink(folder, link)
        return link
