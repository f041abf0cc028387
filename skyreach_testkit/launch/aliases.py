"""Names on the commands' ``PATH`` that stand for an entry. Each is a small script.

A script never holds a secret, since a killed test leaves it on disk. Commands get each word with a secret in
a variable. In a kept sandbox that variable is unset, and the script reads the secret's own variable instead.
"""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from ..system import features
from ..system.writing import replace_file, require_executable
from ..text.arguments import StrPath, as_command, as_program_name
from ..text.display import quote
from .interpreters import runs_module_with_this_python

Aliases: TypeAlias = Mapping[str, Iterable[StrPath] | None]

_STAND_IN = r"\[\$[A-Za-z_][A-Za-z0-9_]*\]"
_SHORTEST_SECRET = 6


def checked_aliases(aliases: Aliases) -> dict[str, list[str] | None]:
    if not isinstance(aliases, Mapping):
        raise TypeError(f"aliases must be a mapping of names to entries, not a {type(aliases).__name__}")
    if aliases:
        features.require("aliases")
    checked = {
        as_program_name(name, "an alias"): None
        if entry is None
        else as_command(entry, f"the alias {name!r}", is_entry=True)
        for name, entry in aliases.items()
    }
    for name, entry in checked.items():
        if entry == []:
            raise ValueError(
                f"the alias {name!r} is empty: give the words that start its program, or None to take it away"
            )
    return checked


class AliasFolder:
    """The scripts of one sandbox's aliases."""

    def __init__(
        self, path: str, packages: Callable[[], str], hide: Callable[[list[str]], list[str]]
    ) -> None:
        """``packages`` gives the ``PYTHONPATH`` with which ``-m`` finds the project.

        ``hide`` puts ``[$NAME]`` in the place of each secret.
        """
        self.path = path
        self.exists = os.path.isdir(path)  # In a kept sandbox it may from the start.
        self._packages = packages
        self._hide = hide
        self._commands: Mapping[str, list[str]] = {}
        self._scripts: dict[str, str] = {}
        self._secret_words: dict[str, str] = {}  # With the variable that carries each.

    @property
    def variables(self) -> dict[str, str]:
        """What commands need in their environment for the scripts to work."""
        return {variable: word for word, variable in self._secret_words.items()}

    def install(self, commands: Mapping[str, list[str]], overrides: Mapping[str, str | None]) -> None:
        """Write a script for each of these names, and remove those that were written for other names.

        The record judges a command's ``overrides`` only as it starts, so here each may still be a secret.
        """
        for name in self._scripts.keys() - commands.keys():
            os.unlink(f"{self.path}/{name}")
            del self._scripts[name]
        self._commands = commands
        for name, argv in commands.items():
            self._write(name, argv, [_without_values(word, overrides) for word in self._hide(argv)])

    def withhold_secrets(self) -> None:
        """Rewrite the scripts by all that is known at the end to be a secret, since they may be kept."""
        for name, argv in self._commands.items():
            with contextlib.suppress(OSError):
                self._write(name, argv, self._hide(argv))

    def _write(self, name: str, argv: list[str], hidden: list[str]) -> None:
        script = self._script(argv, hidden)
        if script == self._scripts.get(name):
            return
        path = f"{self.path}/{name}"
        self._scripts.pop(name, None)
        os.makedirs(self.path, exist_ok=True)
        self.exists = True
        try:
            replace_file(path, os.fsencode(script), 0o755)
        except OSError:
            with contextlib.suppress(OSError):
                os.unlink(path)  # A full disk must not keep a word there that has become a secret.
            raise
        require_executable(path)
        self._scripts[name] = script

    def _script(self, argv: list[str], hidden: list[str]) -> str:
        script = "#!/bin/sh\n"
        if runs_module_with_this_python(argv):
            script += f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{quote(self._packages())}\n'
        words = []
        for word, shown in zip(argv, hidden, strict=True):
            if word == shown:
                words.append(quote(word))
                continue
            variable = self._secret_words.setdefault(word, f"SKYREACH_ALIAS_{len(self._secret_words) + 1}")
            script += f'[ -n "${variable}" ] || {variable}={_with_variables(shown)}\n'
            words.append(f'"${variable}"')
        return f'{script}exec {" ".join(words)} "$@"\n'


def _without_values(word: str, variables: Mapping[str, str | None]) -> str:
    """Put ``[$NAME]`` for each of these variables' values in a word, except for paths and short values."""
    stand_ins = {
        value: f"[${name}]"
        for name, value in variables.items()
        if value and value in word and len(value) >= _SHORTEST_SECRET and not os.path.isabs(value)
    }
    if not stand_ins:
        return word
    pattern = "|".join([_STAND_IN, *map(re.escape, sorted(stand_ins, key=len, reverse=True))])
    return re.sub(pattern, lambda match: stand_ins.get(match[0], match[0]), word)


def _with_variables(word: str) -> str:
    """Quote a word so that a shell reads each ``[$NAME]`` from that variable or stops if it is unset."""
    quoted = ""
    for piece in re.split(f"({_STAND_IN})", word):
        if re.fullmatch(_STAND_IN, piece):
            quoted += f'"${{{piece[2:-1]}:?export it first, since the kit stores no secret}}"'
        elif piece:
            quoted += quote(piece)
    return quoted or quote("")
