"""Turns a test's request into the exact program, environment and folder of one command."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..storage.paths import BUILDS, SandboxPaths
from ..system import programs, slashed
from ..system.writing import write_file
from ..text.arguments import StrPath, as_command
from ..text.display import command_line
from . import lookup
from .aliases import AbsentPrograms, AliasFolder
from .caches import Caches
from .clock import SHIMS, Clock
from .home import Home, connect_agent_folder, gnupg_home, private_servers, system_config
from .inheritance import Inheritance
from .layers import PINNED, Environment, Layered, Setting, path_list
from .lookup import is_python_of_another_environment, runs_module_with_this_python
from .pins import CAPABLE_TERMINAL, private_folders
from .watch import EnvironWatch

_PLACEHOLDER = re.compile(r"\{(repo|home|project)\}")
_USUAL_SIZE = (80, 24)


class Replay(NamedTuple):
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
    popen_args: list[str] | str  # The same for ``subprocess``. A Windows batch file needs a ready line.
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


class Context:
    """The folders of one sandbox, from which ``prepare`` works out how to start each of its commands."""

    def __init__(
        self,
        paths: SandboxPaths,
        project: str,
        start_folder: str,
        watch: EnvironWatch,
        env: Mapping[str, object],
        hide: Callable[[list[str]], list[str]] = list,
    ) -> None:
        """Make the missing folders. ``remove_short_paths`` removes those outside the base.

        ``env`` is the sandbox's setting, which decides whether the home starts with XDG folders.
        ``hide`` puts ``[$NAME]`` in the place of each secret in an alias's words.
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
        self.aliases = AliasFolder(f"{self.private}/aliases", self._packages, hide)
        self.refresh_aliases: Callable[[], object] = lambda: None  # For a stub that is newer than they are.
        self.absent = AbsentPrograms(f"{self.private}/absent")
        own_folders = (project, paths.base)
        inheritance = Inheritance(watch.at_opening, start_folder, own_folders, self._listable, watch.machine)
        self._environment = Environment(watch, inheritance, self._existing_tool_folders)
        # HOME as it was at the opening and, if the suite had changed it by then, as the machine has it.
        self.real_homes = inheritance.homes
        self.real_home = self.real_homes[0]
        self._home = Home(paths.home, self.real_homes)
        self.made_in_home = self._home.made  # The same list, so it stays up to date.
        self._home.make_system_folders()
        self._home.update_xdg_folders(env)
        with contextlib.suppress(FileExistsError):
            write_file(f"{self.private}/gitconfig", system_config(project), 0o644)

    def prepare(
        self,
        args: Iterable[StrPath],
        *,
        entry: Iterable[StrPath] = (),
        env: Mapping[str, str | None] | Sequence[Setting],
        cwd: str,
        clock: Clock | None = None,
        stubs: str | None = None,
        aliases: Mapping[str, list[str] | None] | None = None,
        tty: bool = False,
        force_color_off: bool = False,
        size: tuple[int, int] = _USUAL_SIZE,
        imports_project: bool = False,
        caches: Caches | None = None,
        internal: bool = False,
    ) -> Launch:
        """Work out one command. An ``internal`` one is the kit's, which ``os.environ`` must not misdirect."""
        start = [self._expand(word) for word in as_command(entry, "entry", is_entry=True)]
        rest = as_command(args, "args")
        if not start and not rest:
            raise ValueError("there is nothing to run: pass args or entry=, or set the class's command_entry")
        settings = [Setting(dict(env))] if isinstance(env, Mapping) else env
        if not internal:
            self._home.update_xdg_folders(name for setting in settings for name in setting.variables)
        pinned = self._pins(tty, size, force_color_off)
        layered = self._variables(pinned, settings, cwd, clock, size, internal)
        variables = layered.env

        path = variables.get("PATH", programs.DEFAULT_PATH)
        aliased = [] if aliases is None else self._install_aliases(aliases, path, stubs, layered.overrides)
        # The kit's own git has no aliases to give, and must be found although the test has taken git away.
        absent = self.absent.from_the_test if aliases is None else self.absent.names
        search_path = self.search_path(path)
        agent_folder = None if internal else connect_agent_folder(path, cwd, absent)
        if agent_folder:
            search_path.insert(int(self.aliases.exists), agent_folder)
        if stubs:
            search_path.insert(0, stubs)
        argv = [*lookup.anchored(start, self.project, self.repo, cwd, env=variables), *rest]
        project_files = [word for word, found in zip(start, argv, strict=False) if word != found]
        if argv[0] in absent and not (stubs and lookup.which(argv[0], [stubs], cwd)):
            raise FileNotFoundError(
                f"can't find the program {argv[0]!r}, since its alias is None: "
                "remove that alias, or name the program by its path"
            )
        program = lookup.find_program(
            argv[0], search_path, cwd, self.project, is_entry=bool(start), env=variables
        )
        argv[0] = slashed.native(program)
        if os.path.dirname(program) != stubs:
            lookup.require_script(argv[: len(start)], cwd, self.project, path)

        if absent:
            path = variables["PATH"] = self.absent.taken_from(path, cwd, self._listable)
        if agent_folder:
            path = variables["PATH"] = path_list(self._listable(agent_folder), path)
        variables.update(self.aliases.variables)
        if self.aliases.exists:
            path = variables["PATH"] = path_list(self._listable(self.aliases.path), path)
        if stubs:
            variables["PATH"] = path_list(self._listable(stubs), path)
        if not imports_project or is_python_of_another_environment(argv[0]):
            imports_project = runs_module_with_this_python(argv)
        if imports_project:
            variables["PYTHONPATH"] = path_list(variables.get("PYTHONPATH"), self._packages())
        commands = [argv, *aliased]
        bytecode = caches.warm(commands, variables, search_path) if caches else None
        if caches:
            variables.update(caches.go_variables(commands, variables, layered.chosen))
        self._add_shims(variables, clock, bytecode)
        return Launch(
            words=[*start, *rest],
            argv=argv,
            popen_args=programs.popen_args(argv, cwd),
            env=variables,
            cwd=cwd,
            subfolder="" if cwd == self.repo else slashed.relpath(cwd, self.repo),
            search_path=search_path,
            programs=[slashed.of(words[0]) for words in commands],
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
        folders = self._program_folders(path)
        if self.aliases.exists:
            folders.insert(0, self.aliases.path)
        return folders

    def parent_environment(self) -> dict[str, str]:
        return self._environment.inherited(os.environ)

    def _program_folders(self, path: str) -> list[str]:
        """Return the test's own folders of ``PATH``, then the project's tools, then the machine's."""
        tests_own, machines = self._environment.split_path(path)
        return [*map(slashed.of, tests_own), *self._tool_folders, *map(slashed.of, machines)]

    def _pins(self, tty: bool, size: tuple[int, int], force_color_off: bool) -> dict[str, str]:
        pinned = {
            **PINNED,
            **_dimensions(size),
            **private_folders(self.repo, self.home, self.tmp),
            **private_servers(self.sockets, self.tmp),
            # Git honours a ceiling only above the folder where it starts.
            "GIT_CEILING_DIRECTORIES": self._listable(self._paths.suite_folder),
            "GIT_CONFIG_SYSTEM": slashed.native(f"{self.private}/gitconfig"),
        }
        if tty:
            pinned["TERM"] = CAPABLE_TERMINAL
        if force_color_off:
            pinned["FORCE_COLOR"] = "0"
        return pinned

    def _variables(
        self,
        pinned: Mapping[str, str],
        settings: Sequence[Setting],
        cwd: str,
        clock: Clock | None,
        size: tuple[int, int],
        internal: bool,
    ) -> Layered:
        given = {"PWD": slashed.native(cwd)}
        if size != _USUAL_SIZE:
            given.update(_dimensions(size))
        expanded = [
            Setting({name: value and self._expand(value) for name, value in variables.items()}, differences)
            for variables, differences in settings
        ]
        times = clock.variables() if clock else {}
        layered = self._environment.layered(pinned, times, given, expanded, internal=internal)
        home = slashed.of(layered.env.get("HOME") or self.home)
        tests_own = layered.overrides.get("GNUPGHOME", f"{home}/.gnupg")
        if tests_own is not None and slashed.of(tests_own).rstrip("/") in (f"{home}/.gnupg", "~/.gnupg"):
            same_home = f"{self.short}/home" if home == self.home else slashed.join(cwd, home)
            layered.env["GNUPGHOME"] = gnupg_home(home, same_home, self._link_to)
        return layered

    def _add_shims(self, variables: dict[str, str], clock: Clock | None, bytecode: str | None) -> None:
        if bytecode:
            variables["SKYREACH_BYTECODE"] = f"{self._paths.name}/{os.path.basename(self.short)}/{bytecode}"
            variables["SKYREACH_BUILDS"] = slashed.join(self._paths.base, BUILDS)
        if clock:
            variables["NODE_OPTIONS"] = clock.node_options(variables.get("NODE_OPTIONS", ""))
        if clock or bytecode:
            variables["PYTHONPATH"] = path_list(self._listable(SHIMS), variables.get("PYTHONPATH"))

    def _install_aliases(
        self,
        aliases: Mapping[str, list[str] | None],
        path: str,
        stubs: str | None,
        overrides: Mapping[str, str | None],
    ) -> list[list[str]]:
        """Write the aliases' scripts, and return their commands.

        Each program is looked up now, so that an alias can have the name of the program that it runs.
        """
        self.refresh_aliases = lambda: self._install_aliases(aliases, path, stubs, overrides)
        folders = self._program_folders(path)
        commands = {}
        for name, entry in aliases.items():
            if entry is None:
                continue
            words = lookup.anchored(list(map(self._expand, entry)), self.project, self.repo)
            argv = lookup.anchored(words, self.repo)
            if "/" not in argv[0]:
                first = [stubs] if stubs and argv[0] != name else []
                argv[0] = lookup.find_program(argv[0], [*first, *folders], self.repo, self.project)
            commands[name] = argv
        self.absent.choose([name for name, entry in aliases.items() if entry is None])
        self.aliases.install(commands, overrides)
        return list(commands.values())

    def _existing_tool_folders(self) -> list[str]:
        return [self._listable(folder) for folder in self._tool_folders if os.path.isdir(folder)]

    def _packages(self) -> str:
        folders = filter(os.path.isdir, (self.project, f"{self.project}/src"))
        return path_list(*map(self._listable, folders))

    def _expand(self, text: str) -> str:
        folders = {"repo": self.repo, "home": self.home, "project": self.project}
        return _PLACEHOLDER.sub(lambda match: slashed.native(folders[match[1]]), text)

    def _listable(self, folder: str) -> str:
        """Return a path to the folder that can stand in a list like PATH: a link, if its own has a colon."""
        return self._link_to(folder) if os.pathsep in folder else slashed.native(folder)

    def _link_to(self, folder: str) -> str:
        link = f"{self.short}/link-{hashlib.sha256(os.fsencode(folder)).hexdigest()[:8]}"
        with contextlib.suppress(FileExistsError):
            programs.link_for_list(folder, link)
        return link


def _dimensions(size: tuple[int, int]) -> dict[str, str]:
    columns, lines = size
    return {"COLUMNS": str(columns), "LINES": str(lines)}
