"""Aliases: names on the commands' ``PATH`` that stand for an entry, and programs that are taken off it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TypeAlias

from ..system import conventions, features
from ..system.writing import replace_file, require_executable, write_file
from ..text.arguments import StrPath, as_command, as_program_name
from ..text.display import quote
from .inheritance import SYSTEM_PROGRAM_FOLDERS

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


# An alias with an entry is a small script.
#
# A script never holds a secret, since a killed test leaves it on disk. Commands get each word with a secret
# in a variable. In a kept sandbox that is unset, and the script reads the secret's own variable instead.


class AliasFolder:
    """The scripts of one sandbox's aliases."""

    def __init__(
        self, path: str, python_path: Callable[[list[str]], str], hide: Callable[[list[str]], list[str]]
    ) -> None:
        """``python_path`` gives what a command needs at the end of ``PYTHONPATH``, if anything.

        ``hide`` puts ``[$NAME]`` in the place of each secret.
        """
        self.path = path
        # Its part of PATH, empty until there is a script. A kept sandbox may have one from the start.
        self.folders = [path] if os.path.isdir(path) else []
        self._python_path = python_path
        self._hide = hide
        self._commands: Mapping[str, list[str]] = {}
        self._scripts: dict[str, str] = {}
        self._secret_words: dict[str, str] = {}  # With the variable that carries each.
        # What a kept sandbox's scripts ask for. Commands wouldn't inherit it, since it sounds secret.
        kept = (
            [script.read_bytes() for script in Path(path).glob("*") if script.is_file()]
            if self.folders
            else []
        )
        asked = map(os.fsdecode, re.findall(rb"\$\{(\w+):\?export it first", b"".join(kept)))
        self._exported = {name: os.environ[name] for name in asked if name in os.environ}

    @property
    def variables(self) -> dict[str, str]:
        """What commands need in their environment for the scripts to work."""
        return {**self._exported, **{variable: word for word, variable in self._secret_words.items()}}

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
        self.folders = [self.path]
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
        if python_path := self._python_path(argv):
            script += f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{quote(python_path)}\n'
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


# An alias whose entry is None takes its program away.
#
# No entry of PATH can hide a later one. So each folder that has such a program is replaced by a stand-in,
# which leads to all of that folder's other programs. One for /usr/bin has over a thousand links, so those for
# the machine's folders are kept among the caches. Each is named for its content, and is never changed.

_UNCHANGED = 10**9  # The time that a shared stand-in has, for as long as nothing is added to it or removed.


class AbsentPrograms:
    """The programs that one sandbox's commands must not find."""

    def __init__(self, path: str, shared_folder: Callable[[], str | None]) -> None:
        """``shared_folder`` gives the folder of the caches, if that can be used."""
        self._path = path
        self._shared_folder = shared_folder
        self._lock = threading.Lock()
        self._own_stand_ins: dict[str, str] = {}  # By name.
        self.shared_stand_ins: set[str] = set()  # Those in use, which commands must be able to read.
        stored = Path(path, "names").read_bytes() if os.path.isfile(f"{path}/names") else b""
        self.from_the_test = os.fsdecode(stored).split("\0")[:-1]  # For a kept sandbox.
        self.names = list(self.from_the_test)

    def choose(self, names: list[str]) -> None:
        """Take these programs away from later commands, and from ``shell``."""
        with self._lock:
            if names != self.names:
                os.makedirs(self._path, exist_ok=True)
                Path(self._path, "names").write_bytes(b"".join(os.fsencode(name) + b"\0" for name in names))
                self.names = names

    def taken_from(self, path: str, cwd: str, machines: Collection[str]) -> list[str]:
        """Return the entries of a ``PATH`` that finds all that this one does, except the absent programs.

        ``machines`` has those of its entries that the machine brought, and that later tests will meet too.
        """
        entries = path.split(os.pathsep)
        for position, entry in enumerate(entries):
            folder = os.path.join(cwd, entry)
            if any(os.path.isfile(f"{folder}/{name}") for name in self.names):
                with self._lock:
                    entries[position] = self._stand_in_for(folder, is_lasting=entry in machines)
        return entries

    def close(self) -> None:
        """Remove the sandbox's own stand-ins. A tool that uploads a kept sandbox would follow their links."""
        for folder in self._own_stand_ins.values():
            import shutil  # Only now, so that other tests don't pay for it.

            shutil.rmtree(folder, ignore_errors=True)

    def _stand_in_for(self, folder: str, *, is_lasting: bool) -> str:
        """Return a stand-in for the folder as it is now. Adding or removing a program gives it a new name."""
        real = os.path.realpath(folder)
        if real in SYSTEM_PROGRAM_FOLDERS:
            folder, is_lasting = real, True
            content: object = os.stat(real).st_ctime_ns  # Listing it would cost each command a millisecond.
        else:
            content = [(name, os.access(f"{folder}/{name}", os.X_OK)) for name in sorted(os.listdir(folder))]
        key = repr((folder, content, sorted(self.names), conventions.user_id()))
        name = f"bin-{hashlib.sha256(key.encode()).hexdigest()[:20]}"
        if is_lasting and (caches := self._shared_folder()):
            shared = f"{caches}/{name}"
            with contextlib.suppress(OSError):
                if not os.path.lexists(shared):
                    # Until it has its name it is this sandbox's to remove, since another test may be faster.
                    new = self._own_stand_ins[shared] = self._new_stand_in(folder, caches)
                    os.utime(new, (_UNCHANGED, _UNCHANGED))
                    os.rename(new, shared)
            # Without isolation, a program may have installed something there.
            if os.path.isdir(shared) and os.lstat(shared).st_mtime == _UNCHANGED:
                self.shared_stand_ins.add(shared)
                return shared
        if name not in self._own_stand_ins:
            self._own_stand_ins[name] = self._new_stand_in(folder, self._path)
        return self._own_stand_ins[name]

    def _new_stand_in(self, folder: str, parent: str) -> str:
        import tempfile  # Only now, so that other tests don't pay for it.

        stand_in = tempfile.mkdtemp(prefix="bin-new-", dir=parent)
        for name in set(os.listdir(folder)).difference(self.names):
            if folder in SYSTEM_PROGRAM_FOLDERS:
                os.symlink(f"{folder}/{name}", f"{stand_in}/{name}")
            else:
                _forward(f"{stand_in}/{name}", os.path.join(folder, name))
        return stand_in


def _forward(path: str, program: str) -> None:
    """Make ``path`` run the program by its own path. Behind a link, a Python would lose its environment."""
    if os.path.isfile(program) and os.access(program, os.X_OK):
        write_file(path, os.fsencode(f'#!/bin/sh\nexec {quote(program)} "$@"\n'), 0o755)
        require_executable(path)
    else:
        os.symlink(program, path)  # A shell's `source` also searches PATH.
