"""Turns a request into the exact program, variables and folder of one command.

``layers.py`` gives the variables, and ``lookup.py`` the program. This file adds what depends on both: the
stubs and aliases on ``PATH``, the project for ``python -m``, the caches and the clock's shims.
"""

import functools
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..storage.paths import BUILDS
from ..system import conventions, programs, slashed
from ..text.arguments import StrPath, as_command
from ..text.display import command_line, one_line
from . import lookup
from .aliases import AbsentPrograms, AliasFolder
from .caches import Caches
from .clock import SHIMS, Clock
from .layers import Layers, Variables, Wishes, path_list
from .pins import Folders
from .watch import EnvironWatch

# It holds a script that stands in front of gpg-connect-agent, which can't do without the folder GNUPGHOME.
_GNUPG_SCRIPTS = os.path.join(os.path.dirname(os.path.abspath(__file__)), "gnupg")


class Command(NamedTuple):
    """The words of one command, and the programs that the sandbox puts in its way."""

    args: Iterable[StrPath]
    cwd: str
    entry: Iterable[StrPath] = ()
    stubs: str | None = None  # Their folder.
    aliases: Mapping[str, list[str] | None] | None = None  # None leaves those on disk as they are.
    imports_project: bool = False  # Even if it isn't `python -m`.


class Replay(NamedTuple):
    """The settings of a command that the record keeps, so that ``shell`` can start with the same ones."""

    overrides: dict[str, str | None]
    project_files: list[str]  # Those of the entry's words that name a file of the project.
    imports_project: bool
    clock: Clock | None
    stubs: list[str]


@dataclass(frozen=True, eq=False, repr=False)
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
    is_internal: bool  # It is the kit's own, and not the test's.
    readable: Sequence[str]  # Other folders that it must be able to read, such as those of builds.
    writable: Sequence[str] = ()  # And to write to, such as a home that the test has made for it.

    @functools.cached_property
    def command_line(self) -> str:
        return command_line(self.words, self.subfolder)


class Environment:
    """Prepares the commands of one sandbox."""

    def __init__(
        self,
        folders: Folders,
        start_folder: str,
        watch: EnvironWatch,
        hide: Callable[[list[str]], list[str]] = list,
    ) -> None:
        """``hide`` puts ``[$NAME]`` in the place of each secret in an alias's words."""
        self.folders = folders
        self.refresh_aliases: Callable[[], object] = lambda: None  # For a stub that is newer than they are.
        self._layers = Layers(folders, start_folder, watch)
        self._aliases = AliasFolder(f"{folders.paths.companion}/aliases", self._python_path, hide)
        self._caches = Caches(folders.paths)
        self._absent = AbsentPrograms(f"{folders.paths.companion}/absent", self._caches.folder)

    def prepare(self, command: Command, wishes: Wishes) -> Launch:
        """Work out one command. Raise if its program or script can't be found."""
        folders, cwd, stubs = self.folders, command.cwd, command.stubs
        entry = [folders.expand(word) for word in as_command(command.entry, "entry", is_entry=True)]
        args = as_command(command.args, "args")
        if not entry and not args:
            raise ValueError("there is nothing to run: pass args or entry=, or set the class's command_entry")
        variables = self._layers.combined(wishes, cwd)
        env = variables.env
        path = env.get("PATH", programs.DEFAULT_PATH)
        aliased = self._install_aliases(command, path, variables)
        # The kit's own git has no aliases to give, and must be found although the test has taken git away.
        absent = self._absent.from_the_test if command.aliases is None else self._absent.names

        _, machines = self._layers.split_path(path)
        first_folders = [*filter(None, [stubs]), *self._aliases.folders]
        if not wishes.is_internal and _finds_connect_agent(machines, cwd, absent):
            first_folders.append(_GNUPG_SCRIPTS)
        search_path = [*first_folders, *self._layers.program_folders(path)]
        anchored = lookup.anchored(entry, folders.project, folders.paths.repo, cwd, env=env)
        argv = [*anchored, *args]
        if argv[0] in absent and not (stubs and lookup.which(argv[0], [stubs], cwd)):
            raise FileNotFoundError(
                f"can't find the program {argv[0]!r}, since its alias is None: "
                "remove that alias, or name the program by its path"
            )
        program = lookup.find_program(
            argv[0], search_path, cwd, folders.project, is_entry=bool(entry), env=env
        )
        argv[0] = slashed.native(program)
        if os.path.dirname(program) != stubs:
            lookup.require_script(argv[: len(entry)], cwd, folders.project, path)

        if first_folders or absent:
            others = map(folders.listable, self._absent.taken_from(path, cwd, machines)) if absent else [path]
            env["PATH"] = path_list(*map(folders.listable, first_folders), os.pathsep.join(others))
        env.update(self._aliases.variables)
        import_folders = lookup.import_folders(argv, folders.project)
        if command.imports_project and not lookup.is_python_of_another_environment(argv[0]):
            import_folders = lookup.project_folders(folders.project)
        if import_folders:
            env["PYTHONPATH"] = path_list(env.get("PYTHONPATH"), *map(folders.listable, import_folders))
        if conventions.XCRUN_CACHE and (caches := self._caches.folder()):
            env.setdefault(conventions.XCRUN_CACHE, f"{caches}/{conventions.XCRUN_CACHE}")
        commands = [argv, *aliased]
        bytecode = None if wishes.is_internal else self._caches.warm(commands, variables, search_path)
        self._add_shims(env, wishes.clock, bytecode)
        return Launch(
            words=[*entry, *args],
            argv=argv,
            popen_args=programs.popen_args(argv, cwd),
            env=env,
            cwd=cwd,
            subfolder="" if cwd == folders.paths.repo else slashed.relpath(cwd, folders.paths.repo),
            search_path=search_path,
            programs=[slashed.of(words[0]) for words in commands],
            bytecode=bytecode,
            replay=Replay(
                overrides=variables.overrides,
                project_files=[word for word, found in zip(entry, anchored, strict=True) if word != found],
                imports_project=folders.project in import_folders,
                clock=wishes.clock,
                stubs=sorted(os.listdir(stubs)) if stubs and os.path.isdir(stubs) else [],
            ),
            is_internal=wishes.is_internal,
            readable=list(self._absent.shared_stand_ins),
        )

    def search_path(self, path: str) -> list[str]:
        """Return where the kit looks for a program, after the stubs."""
        return [*self._aliases.folders, *self._layers.program_folders(path)]

    def note_on_secrets(self) -> str:
        """Return the line for a failure's report that names the machine's secrets which a command lacked."""
        names = sorted(self._layers.secrets_left_out)
        if not names:
            return ""
        cure = f'command_env = {{"{names[0]}": os.environ["{names[0]}"]}}'
        return one_line(f"Left out, since they sound secret: {', '.join(names)}. To pass one on: {cure}")

    def close(self) -> None:
        """Leave the sandbox fit to be kept, and give the caches back. The processes must have ended."""
        self._aliases.withhold_secrets()
        self._absent.close()
        self._caches.close()

    def _install_aliases(self, command: Command, path: str, variables: Variables) -> list[list[str]]:
        """Write the aliases' scripts, and return their commands.

        Each program is looked up now, so that an alias can have the name of the program that it runs.
        """
        if command.aliases is None:
            return []
        self.refresh_aliases = lambda: self._install_aliases(command, path, variables)
        project, repo = self.folders.project, self.folders.paths.repo
        commands = {}
        for name, entry in command.aliases.items():
            if entry is not None:
                words = lookup.anchored(list(map(self.folders.expand, entry)), project, repo)
                argv = commands[name] = lookup.anchored(words, repo)
                if "/" not in argv[0]:
                    first = [command.stubs] if command.stubs and argv[0] != name else []
                    folders = [*first, *self._layers.program_folders(path)]
                    argv[0] = lookup.find_program(argv[0], folders, repo, project)
        self._absent.choose([name for name, entry in command.aliases.items() if entry is None])
        self._aliases.install(commands, variables.overrides)
        return list(commands.values())

    def _python_path(self, argv: list[str]) -> str:
        return path_list(*map(self.folders.listable, lookup.import_folders(argv, self.folders.project)))

    def _add_shims(self, env: dict[str, str], clock: Clock | None, bytecode: str | None) -> None:
        """Have Python and Node load the files in ``shims/``, which set the clock and share bytecode."""
        paths = self.folders.paths
        if bytecode:
            env["SKYREACH_BYTECODE"] = f"{paths.name}/{os.path.basename(self.folders.short)}/{bytecode}"
            env["SKYREACH_BUILDS"] = slashed.join(paths.base, BUILDS)
        if clock:
            env["NODE_OPTIONS"] = clock.node_options(env.get("NODE_OPTIONS", ""))
        if clock or bytecode:
            env["PYTHONPATH"] = path_list(self.folders.listable(SHIMS), env.get("PYTHONPATH"))


def _finds_connect_agent(machines: Sequence[str], cwd: str, absent: Collection[str]) -> bool:
    """Tell whether the machine's part of ``PATH`` has gpg-connect-agent. A replaced one has no such part."""
    name = "gpg-connect-agent"
    return (
        conventions.user_id() is not None and name not in absent and bool(lookup.which(name, machines, cwd))
    )
