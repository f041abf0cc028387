"""The layers of a command's environment, each of which beats the one before.

They are: what the machine brought, less what is withheld; what is pinned, so that every machine gives the
same world; what the suite has set or deleted in ``os.environ``; and the test's ``env`` settings.
"""

import fnmatch
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from ..system import conventions, programs
from ..system.first_environ import machine_environ
from ..text.arguments import StrPath, as_word
from .home import AGENT_NAMES
from .inheritance import PROFILES, Inheritance, is_glob
from .pins import FOLDER_NAMES, Changes, giving_way_to
from .watch import EnvironWatch

Overrides: TypeAlias = Mapping[str, StrPath | None]

PINNED = {
    "NO_COLOR": "1",
    "TERM": "dumb",
    "TZ": "UTC",
    **conventions.PINS,
    "PAGER": "cat",
    "EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
}
_REMOVABLE_PINS = {*PINNED, "COLUMNS", "LINES", "FORCE_COLOR"}
# The kit's own git must stay in the sandbox whatever the test has set. These only say who commits, and when.
_SAFE_FOR_OWN_GIT = ("GIT_AUTHOR_", "GIT_COMMITTER_", "TZ")


class Setting(NamedTuple):
    """One of the test's ``env`` settings, without what it merely copied from ``os.environ``."""

    variables: Changes
    differences: Collection[str] = ()  # For a copy, the names that it lacks or has other values for.

    @classmethod
    def of(cls, env: Overrides, environ: Mapping[str, str]) -> "Setting":
        """Check a setting. If it is a copy of the environment, keep only how it differs from ``environ``."""
        variables = checked_overrides(env)
        if not is_copy(variables, environ):
            return cls(variables)
        # Removing an agent's variable asks for none of the user's agents, which is what its pin is for.
        removed: Changes = dict.fromkeys(sorted(environ.keys() - variables.keys() - AGENT_NAMES))
        changed = {name: value for name, value in variables.items() if value != environ.get(name, ...)}
        return cls({**removed, **changed}, {*removed, *(n for n in changed if changed[n] is not None)})


class Layered(NamedTuple):
    """One command's variables."""

    env: dict[str, str]
    overrides: Changes  # What the test set by which they differ from any sandbox's.
    chosen: Collection[str]  # All the names that the test set or unset, and the pins that gave way to those.


class Environment:
    """Works out the variables of one sandbox's commands."""

    def __init__(
        self, watch: EnvironWatch, inheritance: Inheritance, tools: Callable[[], Sequence[str]]
    ) -> None:
        """``tools`` gives the folders that follow those of the machine's ``PATH``."""
        self._watch = watch
        self._inheritance = inheritance
        self._tools = tools
        self._machines_path = inheritance.absolute_list(watch.machine.get("PATH") or programs.DEFAULT_PATH)

    def inherited(self, environ: Mapping[str, str], chosen: Collection[str] = ()) -> dict[str, str]:
        env = self._inheritance.select(environ, chosen)
        path = env.setdefault("PATH", programs.DEFAULT_PATH)
        _, machines = self.split_path(path)
        if machines:
            # Last, so that a command's children find what the kit finds, and no name changes its meaning.
            env["PATH"] = path_list(path, *(folder for folder in self._tools() if folder not in machines))
        return env

    def split_path(self, path: str) -> tuple[list[str], list[str]]:
        """Split a ``PATH`` where the machine's begins. If the test has replaced that, all is the test's."""
        folders = programs.entries_of(path)
        for machines in (self._machines_path, self._watch.machine.get("PATH", "")):
            wanted = programs.entries_of(machines)
            for start in range(len(folders)):
                if folders[start : start + len(wanted)] == wanted:
                    return folders[:start], folders[start:]
        return folders, []

    def layered(
        self,
        pinned: Mapping[str, str],
        clock: Mapping[str, str],
        given: Mapping[str, str],
        settings: Sequence[Setting],
        *,
        internal: bool,
    ) -> Layered:
        """Combine the layers into one command's variables.

        ``given`` follows from the command's own keywords, such as ``cwd``, so it beats ``os.environ``.
        The sandbox's folders and its ``clock`` beat what the suite did there before the sandbox opened.
        """
        environ, overrides = self._with_settings(settings)
        chosen = self._watch.chosen(environ, {*FOLDER_NAMES, *clock})
        if self._watch.deleted_root == pinned["REPO_ROOT"]:
            chosen["REPO_ROOT"] = None
        for name, value in list(chosen.items()):
            is_unsafe = internal and not name.startswith(_SAFE_FOR_OWN_GIT)
            if is_unsafe or name in given or (value is None and name in AGENT_NAMES):
                del chosen[name]
        parent = self.inherited(environ, chosen)
        for glob in filter(is_glob, overrides):  # A glob removes only what came from os.environ.
            parent = {name: value for name, value in parent.items() if not fnmatch.fnmatchcase(name, glob)}

        # Anything else that the suite has set is inherited as it is, and needs no place in the record.
        pins = {**pinned, **clock}
        tests_own: Changes = {}
        for name, value in chosen.items():
            if value is None:
                # Without its variable a version manager falls back to the real home, which HOME no longer is.
                has_own_home = any(each in chosen for each in conventions.HOME_NAMES)
                tests_own[name] = None if has_own_home else self._inheritance.default_toolchain(name)
            elif name in parent and (
                name in pins or name in PROFILES or self._inheritance.withholds(name, parent[name])
            ):
                tests_own[name] = parent[name]
        tests_own.update(overrides)

        given_way = giving_way_to(tests_own, pins)
        layers = {**parent, **pins, **given_way, **given, **tests_own}
        env = {name: value for name, value in layers.items() if value is not None}
        for name in self._inheritance.lost_profiles(environ, env):
            if name not in tests_own:
                del env[name]
        for name in conventions.REQUIRED_NAMES:
            if not env.get(name) and (value := self._watch.machine.get(name)):
                env[name] = value
        return Layered(env, tests_own, {*chosen, *given_way, *tests_own})

    def _with_settings(self, settings: Sequence[Setting]) -> tuple[dict[str, str], Changes]:
        """Return ``os.environ``, and the variables that the settings put on top of it.

        A copy that was made earlier differs from ``os.environ`` by all that has been set since. Such a
        difference only takes that change back. It doesn't ask for the machine's value, such as the real home.
        """
        environ = dict(os.environ)
        overrides: Changes = {}
        for setting in settings:
            for name, value in setting.variables.items():
                # A pin must not come back in the place of what the suite had set and the copy lacks.
                removes_pin = value is None and name in _REMOVABLE_PINS
                is_choice = removes_pin or self._watch.is_choice(name, value, FOLDER_NAMES)
                if name not in setting.differences or is_choice:
                    overrides[name] = value
                    continue
                if name not in FOLDER_NAMES:
                    overrides.pop(name, None)
                if value is None:
                    environ.pop(name, None)
                else:
                    environ[name] = value
        return environ, overrides


def is_copy(variables: Overrides, environ: Mapping[str, str]) -> bool:
    """Tell whether these are a copy of ``environ``, or one from before the test emptied that."""
    return _is_copy_of(variables, environ) or _is_copy_of(variables, machine_environ())


def _is_copy_of(variables: Overrides, environ: Mapping[str, str]) -> bool:
    """Tell whether these have most of an environment's names, and two of its values or else every name."""
    shared = [name for name, value in variables.items() if value is not None and name in environ]
    same = sum(variables[name] == environ[name] for name in shared)
    return (same >= 2 and 2 * len(shared) > len(environ)) or len(shared) == len(environ) >= 2


def checked_overrides(env: Overrides) -> dict[str, str | None]:
    """Check a setting, and copy it. Where names ignore case, the last spelling of a name has its way."""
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


def path_list(*folders: str | None) -> str:
    """Join the folders that aren't empty into a list like PATH."""
    return os.pathsep.join(filter(None, folders))
