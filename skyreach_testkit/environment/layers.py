"""Works out a command's variables from five layers, each of which beats those before it.

1. What the machine brought, less what ``inheritance.py`` withholds.
2. The pins of ``pins.py``, and the clock.
3. What the suite has set or deleted in ``os.environ``, which ``watch.py`` tells from the machine's.
4. What follows from the command's keywords, such as ``cwd``.
5. What the test has named in ``command_env``, ``sandbox.env`` and ``env=``.
"""

import fnmatch
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ..files.tree import is_within
from ..storage.paths import SandboxPaths, machines_temp_folder
from ..system import conventions, programs, slashed
from ..system.first_environ import machine_environ
from ..text.arguments import StrPath, as_word, is_glob
from ..text.display import one_line
from .clock import Clock
from .inheritance import PROFILES, Inheritance, is_machines_secret, named_home, real_homes
from .lookup import tool_folders
from .pins import (
    AGENT_NAMES,
    FOLDER_NAMES,
    PINNED,
    Changes,
    Folders,
    expanded,
    giving_way_to,
    those_set,
    without_colour,
)
from .watch import EnvironWatch

Overrides: TypeAlias = Mapping[str, StrPath | None]

BACK_TO_PRIVATE_HOME = 'give commands the private home with command_env = {"HOME": "{home}"}'
_REMOVABLE_PINS = {*PINNED, *without_colour(has_terminal=False)}
# The kit's own git must stay in the sandbox whatever the test has set. These only say who commits, and when.
_SAFE_FOR_OWN_GIT = ("GIT_AUTHOR_", "GIT_COMMITTER_", "TZ")

# The mappings that a test gives as its env.


class GivenEnv(NamedTuple):
    """One mapping that the test gave, such as ``env=``, without what it merely copied from ``os.environ``."""

    variables: Changes
    differences: Collection[str] = ()  # For a copy, the names that it lacks or has other values for.

    @classmethod
    def of(cls, env: Overrides, environ: Mapping[str, str]) -> "GivenEnv":
        """Check a mapping. If it is a copy of the environment, keep only how it differs from ``environ``."""
        variables = checked_overrides(env)
        if not is_copy(variables, environ):
            return cls(variables)
        # Removing an agent's variable asks for none of the user's agents, which is what its pin is for.
        removed: Changes = dict.fromkeys(sorted(environ.keys() - variables.keys() - AGENT_NAMES))
        changed = {name: value for name, value in variables.items() if value != environ.get(name, ...)}
        return cls({**removed, **changed}, {*removed, *(n for n in changed if changed[n] is not None)})


def is_copy(variables: Overrides, environ: Mapping[str, str]) -> bool:
    """Tell whether these are a copy of ``environ``, or one from before the test emptied that."""
    return _is_copy_of(variables, environ) or _is_copy_of(variables, machine_environ())


def _is_copy_of(variables: Overrides, environ: Mapping[str, str]) -> bool:
    """Tell whether these have most of an environment's names, and two of its values or else every name."""
    shared = [name for name, value in variables.items() if value is not None and name in environ]
    same = sum(variables[name] == environ[name] for name in shared)
    return (same >= 2 and 2 * len(shared) > len(environ)) or len(shared) == len(environ) >= 2


def checked_overrides(env: Overrides) -> dict[str, str | None]:
    """Check a mapping, and copy it. Where names ignore case, the last spelling of a name has its way."""
    if not isinstance(env, Mapping):
        raise TypeError(f"env must be a mapping of names to values, not a {type(env).__name__}")
    for name, value in env.items():
        if not isinstance(name, str) or not name or "=" in name:
            raise ValueError(f"env has the name {name!r}: a name is a non-empty string without '='")
        if value is not None and is_glob(name):
            raise ValueError(f"env gives a value to the glob {name!r}: a glob can only unset, with None")
    return {
        conventions.canonical(name): None if value is None else as_word(value, f"env[{name!r}]")
        for name, value in env.items()
    }


# The layers.


class Wishes(NamedTuple):
    """What the caller has to say about one command's variables."""

    envs: Sequence[GivenEnv] = ()  # The later beats the earlier.
    clock: Clock | None = None
    size: tuple[int, int] | None = None  # For COLUMNS and LINES.
    more_pins: Mapping[str, str] = {}
    is_internal: bool = False  # The command is the kit's own, which os.environ must not misdirect.


class Variables(NamedTuple):
    """One command's variables."""

    env: dict[str, str]
    overrides: Changes  # What the test set by which they differ from any sandbox's.
    chosen: Collection[str]  # All the names that the test set or unset, and the pins that gave way to those.


class Layers:
    """Works out the variables of one sandbox's commands."""

    def __init__(self, folders: Folders, start_folder: str, watch: EnvironWatch) -> None:
        self._folders = folders
        self._watch = watch
        self.secrets_left_out: set[str] = set()  # The machine's, which a command of the test has lacked.
        own_folders = (folders.project, folders.paths.base)
        self._inheritance = Inheritance(watch.baseline, start_folder, own_folders, folders.listable)

    def combined(self, wishes: Wishes, cwd: str) -> Variables:
        """Put the five layers on top of each other."""
        environ, named = self._named_by_the_test(wishes.envs)
        implied = _implied_by_keywords(cwd, wishes.size)
        times = wishes.clock.variables() if wishes.clock else {}
        chosen = self._chosen_by_the_suite(environ, times, wishes.is_internal)

        inherited = self._inherited(environ, chosen, globs=[name for name in named if is_glob(name)])
        pins = {**PINNED, **self._folders.pins(), **wishes.more_pins, **times}
        suites = self._set_by_the_suite(chosen, inherited, pins)
        tests_own = {**{name: suites[name] for name in suites if name not in implied}, **named}
        given_way = giving_way_to(tests_own, pins)

        layers = {**inherited, **pins, **given_way, **suites, **implied, **named}
        for name in self._inheritance.lost_profiles(environ, those_set(layers)):
            layers[name] = tests_own.get(name)
        layers.update(
            {name: layers.get(name) or machine_environ().get(name) for name in conventions.REQUIRED_NAMES}
        )
        layers["GNUPGHOME"] = self._gnupg_home(layers.get("HOME"), tests_own, cwd)
        lacked = () if wishes.is_internal else environ.keys() - layers.keys()
        self.secrets_left_out.update(name for name in lacked if is_machines_secret(name, environ[name]))
        return Variables(those_set(layers), tests_own, {*chosen, *given_way, *tests_own})

    def _inherited(self, environ: Mapping[str, str], chosen: Changes, globs: Sequence[str]) -> dict[str, str]:
        """Return the first layer. A glob in the test's ``env`` removes names from this layer only."""
        env = self._inheritance.select(environ, chosen)
        path = env.get("PATH", programs.DEFAULT_PATH)
        _, machines = self.split_path(path)
        # Last, so that a command's children find what the kit finds, and no name changes its meaning.
        tools = map(self._folders.listable, filter(os.path.isdir, tool_folders(self._folders.project)))
        env["PATH"] = path_list(path, *(each for each in tools if each not in machines)) if machines else path
        for glob in globs:
            env = {name: value for name, value in env.items() if not fnmatch.fnmatchcase(name, glob)}
        return env

    def _chosen_by_the_suite(
        self, environ: Mapping[str, str], times: Collection[str], is_internal: bool
    ) -> Changes:
        """Return the suite's changes to ``os.environ`` that count.

        The sandbox's folders, and the ``times`` of its clock, beat those from before the watch's baseline.
        """
        chosen = self._watch.chosen(environ, {*FOLDER_NAMES, *times})
        if (
            self._watch.deleted_root == slashed.native(self._folders.paths.repo)
            and "REPO_ROOT" not in environ
        ):
            chosen["REPO_ROOT"] = None
        return {
            name: value
            for name, value in chosen.items()
            if (value is not None or name not in AGENT_NAMES)
            and (not is_internal or name.startswith(_SAFE_FOR_OWN_GIT))
        }

    def _set_by_the_suite(
        self, chosen: Changes, inherited: Mapping[str, str], pins: Collection[str]
    ) -> Changes:
        """Return the third layer. Anything else that the suite set is inherited, and stays off the record."""
        has_own_home = not chosen.keys().isdisjoint(conventions.HOME_NAMES)
        changes: Changes = {}
        for name, value in chosen.items():
            if value is None:
                # Without its variable a version manager falls back to the real home, which HOME no longer is.
                changes[name] = None if has_own_home else self._inheritance.default_toolchain(name)
            elif name in inherited and (
                name in pins or name in PROFILES or self._inheritance.withholds(name, inherited[name])
            ):
                changes[name] = inherited[name]
        return changes

    def _named_by_the_test(self, envs: Sequence[GivenEnv]) -> tuple[dict[str, str], Changes]:
        """Return ``os.environ`` as the test's copies have it, and the fifth layer.

        A copy that was made earlier differs from ``os.environ`` by all that has been set since. Such a
        difference only takes that change back. It doesn't ask for the machine's value, such as the real home.
        """
        environ: Changes = {**self._watch.environ()}
        named: Changes = {}
        for given in envs:
            for name, template in given.variables.items():
                value = template and self._folders.expand(template)
                # A pin must not come back in the place of what the suite had set and the copy lacks.
                removes_pin = value is None and name in _REMOVABLE_PINS
                if (
                    name not in given.differences
                    or removes_pin
                    or self._watch.is_choice(name, value, FOLDER_NAMES)
                ):
                    named[name] = value
                else:
                    environ[name] = value
                    if name not in FOLDER_NAMES:
                        named.pop(name, None)
        return those_set(environ), named

    def _gnupg_home(self, home: str | None, tests_own: Changes, cwd: str) -> str | None:
        """Return ``GNUPGHOME``. It follows the command's home, unless the test has named another folder."""
        home = slashed.of(home or self._folders.paths.home)
        asked = tests_own.get("GNUPGHOME", "~/.gnupg")
        is_usual = asked is not None and slashed.of(asked).rstrip("/") in (f"{home}/.gnupg", "~/.gnupg")
        return self._folders.gnupg_home(home, cwd) if is_usual else asked

    def program_folders(self, path: str) -> list[str]:
        """Return the test's own folders of a ``PATH``, then the project's tools, then the machine's."""
        tests_own, machines = self.split_path(path)
        return [*map(slashed.of, tests_own), *tool_folders(self._folders.project), *map(slashed.of, machines)]

    def split_path(self, path: str) -> tuple[list[str], list[str]]:
        """Split a ``PATH`` where the machine's begins. If the test has replaced that, all is the test's."""
        folders = programs.entries_of(path)
        machines = machine_environ().get("PATH", "")
        for spelling in (self._inheritance.absolute_list(machines or programs.DEFAULT_PATH), machines):
            wanted = programs.entries_of(spelling)
            for start in range(len(folders)):
                if folders[start : start + len(wanted)] == wanted:
                    return folders[:start], folders[start:]
        return folders, []


def _implied_by_keywords(cwd: str, size: tuple[int, int] | None) -> dict[str, str]:
    """Return the fourth layer."""
    dimensions = {"COLUMNS": str(size[0]), "LINES": str(size[1])} if size else {}
    return {"PWD": slashed.native(cwd), **dimensions}


def path_list(*folders: str | None) -> str:
    """Join the folders that aren't empty into a list like PATH."""
    return os.pathsep.join(filter(None, folders))


# The folders that a test gives its commands in place of the private ones.


def moved_home(paths: SandboxPaths, project: str, watch: EnvironWatch, env: Callable[[], GivenEnv]) -> str:
    """Return the home that the test has given all of its commands, or no text if that is the private one.

    Raise ``ValueError`` if it is too wide to stand for ``~``, since a test may write to that or clear it.
    """
    environ, given = watch.environ(), env()
    named = {name: value for name, value in given.variables.items() if name not in given.differences}
    chosen = {
        name: value
        for name in conventions.HOME_NAMES
        if watch.is_choice(name, value := given.variables.get(name, environ.get(name)), FOLDER_NAMES)
    }
    template = named_home(those_set({**chosen, **named})) or "{home}"
    home = slashed.normpath(slashed.join(paths.repo, expanded(template, paths, project)))
    if _is_too_wide(home, paths, watch):
        raise ValueError(
            f"the test has moved HOME to {one_line(home)}, which holds your own files, so sandbox.home "
            f"and '~/' don't follow it: write that path in full, or {BACK_TO_PRIVATE_HOME}"
        )
    return "" if slashed.realpath(home) == slashed.realpath(paths.home) else home


def moved_folders(paths: SandboxPaths, watch: EnvironWatch, env: GivenEnv) -> dict[str, str]:
    """Return the folders that commands get from the test's changes to ``os.environ``, by their names."""
    return {
        name: slashed.of(folder)
        for name, folder in watch.tests_folders().items()
        if name not in env.variables
        and slashed.isabs(folder)
        and not _is_too_wide(folder, paths, watch)
        # A test may name a subfolder of ``sandbox.tmp``, and go on to use that property.
        and not (name == "TMPDIR" and paths.name in folder)
    }


def _is_too_wide(folder: str, paths: SandboxPaths, watch: EnvironWatch) -> bool:
    """Tell whether a folder has the real home, the base or the system's temporary files in it."""
    precious = (*real_homes(watch.baseline), paths.base, machines_temp_folder())
    return any(is_within(each, folder, follow_links=True) for each in precious)


def tests_temporary_folders(folders: Folders, watch: EnvironWatch) -> list[str]:
    """Return the temporary folders that the test has made its home or the like, in ``os.environ``.

    They take the place of writable folders, so isolation must let commands write to them.
    """
    precious = (folders.project, folders.paths.base, *folders.real_homes)
    return [
        folder
        for folder in map(slashed.realpath, filter(os.path.isdir, watch.tests_folders().values()))
        if is_within(folder, machines_temp_folder(), follow_links=True)
        and not _is_too_wide(folder, folders.paths, watch)
        and not is_within(folders.project, folder, follow_links=True)
        and not any(is_within(folder, each, follow_links=True) for each in precious)
    ]
