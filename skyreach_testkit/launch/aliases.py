"""Names on the commands' ``PATH`` that stand for an entry. Each is a small script."""

import contextlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from ..system.writing import replace_file, require_executable
from ..text.arguments import StrPath, as_program_name, as_words
from ..text.display import quote
from .interpreters import runs_module_with_this_python

Aliases: TypeAlias = Mapping[str, Iterable[StrPath]]


def checked_aliases(aliases: Aliases) -> dict[str, list[str]]:
    if not isinstance(aliases, Mapping):
        raise TypeError(f"aliases must be a mapping of names to entries, not a {type(aliases).__name__}")
    checked = {
        as_program_name(name, "an alias"): as_words(entry, f"the alias {name!r}")
        for name, entry in aliases.items()
    }
    for name, entry in checked.items():
        if not entry:
            raise ValueError(f"the alias {name!r} is empty: give the words that start its program")
    return checked


class AliasFolder:
    """The scripts of one sandbox's aliases."""

    def __init__(self, path: str, packages: Callable[[], str]) -> None:
        """``packages`` gives the ``PYTHONPATH`` with which ``-m`` finds the project."""
        self.path = path
        self.exists = os.path.isdir(path)  # In a kept sandbox it may from the start.
        self._packages = packages
        self._written: dict[str, list[str]] = {}

    def install(self, commands: Mapping[str, list[str]]) -> None:
        """Write a script for each of these names, and remove those that were written for other names."""
        for name in self._written.keys() - commands.keys():
            os.unlink(f"{self.path}/{name}")
            del self._written[name]
        for name, argv in commands.items():
            if self._written.get(name) != argv:
                self._write_script(name, argv, quote(*argv))
                self._written[name] = argv
                self.exists = True

    def withhold_secrets(self, hide: Callable[[list[str]], list[str]]) -> None:
        """Rewrite the scripts to read secrets from variables, since the sandbox may be kept.

        ``hide`` puts ``[$NAME]`` in the place of each secret.
        """
        for name, argv in self._written.items():
            hidden = hide(argv)
            if hidden != argv:
                with contextlib.suppress(OSError):
                    os.unlink(f"{self.path}/{name}")  # First, so that a full disk can't keep it there.
                    self._write_script(name, argv, " ".join(map(_with_variables, hidden)))

    def _write_script(self, name: str, argv: list[str], command: str) -> None:
        script = "#!/bin/sh\n"
        if runs_module_with_this_python(argv):
            script += f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{quote(self._packages())}\n'
        script += f'exec {command} "$@"\n'
        os.makedirs(self.path, exist_ok=True)
        replace_file(f"{self.path}/{name}", os.fsencode(script), 0o755)
        require_executable(f"{self.path}/{name}")


def _with_variables(word: str) -> str:
    """Quote a word so that a shell reads each ``[$NAME]`` from that variable or stops if it is unset."""
    quoted = ""
    for piece in re.split(r"(\[\$[A-Za-z_][A-Za-z0-9_]*\])", word):
        stand_in = re.fullmatch(r"\[\$([A-Za-z_][A-Za-z0-9_]*)\]", piece)
        if stand_in:
            quoted += f'"${{{stand_in[1]}:?export it first, since the kit stores no secret}}"'
        elif piece:
            quoted += quote(piece)
    return quoted or quote("")
