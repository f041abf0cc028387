"""Parses the options that a command gives its interpreter. The words after the script are never read."""

import contextlib
import functools
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..system.programs import name_of


class _Syntax(NamedTuple):
    """Patterns for an interpreter's names, and for the options that are known to come before a script."""

    names: str
    without_value: str
    with_value: str


_PYTHON_FLAGS = "[bBdEiIOPqRsSuvx]"
_FAMILIES = {
    "python": _Syntax(
        names=r"(python|pypy)[\d.]*t?",
        without_value=rf"-{_PYTHON_FLAGS}+|-{_PYTHON_FLAGS}*[WX].+",
        with_value=rf"-{_PYTHON_FLAGS}*[WX]|--check-hash-based-pycs",
    ),
    "node": _Syntax(
        names=r"node|nodejs|tsx|ts-node|bun|deno",
        without_value=(
            r"--(?!(eval|print|run)=)[\w-]+=.*|--(no|enable|preserve)-[\w-]+|--inspect(-brk|-wait)?"
            r"|--(trace|throw|pending)-(warnings|deprecation|uncaught|exit)|--expose[-_]gc|--esm|--bun"
            r"|--experimental-([a-z]+-(types|modules)|sqlite|permission)|--permission|--transpile-only"
        ),
        with_value=r"-[rC]|--(require|import|(experimental-)?loader|tsconfig|conditions|env-file)",
    ),
    "sh": _Syntax(
        names=r"(ba)?sh",
        without_value=r"-[aeflnuvxCE]+|--(norc|noprofile|posix|login)",
        with_value=r"-[aeflnuvxCE]*[oO]|--rcfile|--init-file",
    ),
    "ruby": _Syntax(names=r"ruby", without_value=r"-w|-W.*|-[Ir].+", with_value=r"-[Ir]"),
    "perl": _Syntax(names=r"perl", without_value=r"-[wWtT]+|-[IM].+", with_value=r"-I"),
}
_NAMES_MODULE = re.compile(rf"-{_PYTHON_FLAGS}*m").match
_IGNORES_PYTHONPATH = re.compile(rf"-{_PYTHON_FLAGS}*[IES]").match
_LOADS_TSX = re.compile(r"(.*[=/])?tsx(/.*)?").fullmatch


@dataclass(frozen=True)
class Invocation:
    """A command's interpreter, options and script. All are empty if it is no known interpreter."""

    family: str = ""
    options: list[str] = field(default_factory=list)  # With their values, and the one that ended the reading.
    script: str | None = None  # None also after an option that is not known, since a value may follow that.

    @property
    def runs_module(self) -> bool:
        return self.family == "python" and any(map(_NAMES_MODULE, self.options))

    @property
    def imports_sitecustomize(self) -> bool:
        return self.family == "python" and not any(map(_IGNORES_PYTHONPATH, self.options))

    @property
    def loads_tsx(self) -> bool:
        return self.family == "node" and any(map(_LOADS_TSX, self.options))


def invocation_of(argv: Sequence[str], family: str = "") -> Invocation:
    """Parse a command up to its script. Without a ``family``, the program's name decides the syntax."""
    if argv and not family:
        family = _family_of(argv[0])
    if not family:
        return Invocation()
    syntax = _FAMILIES[family]
    options: list[str] = []
    words = iter(argv[1:])
    for word in words:
        if not word.startswith("-"):
            return Invocation(family, options, script=word)
        options.append(word)
        if re.fullmatch(syntax.with_value, word):
            options.append(next(words, ""))
        elif not re.fullmatch(syntax.without_value, word):
            break
    return Invocation(family, options)


@functools.lru_cache(maxsize=256)
def _family_of(program: str) -> str:
    for family, syntax in _FAMILIES.items():
        if re.fullmatch(syntax.names, name_of(program)):
            return family
    return ""


def without_env(argv: Sequence[str]) -> Sequence[str]:
    """Strip a leading ``env`` and its settings: ``env -S A=1 node x`` gives ``node x``."""
    if not argv or os.path.basename(argv[0]) != "env":
        return argv
    for position, word in enumerate(argv[1:], 1):
        if not word.startswith("-") and "=" not in word:
            return argv[position:]
    return argv


def shebang_of(program: str) -> list[str]:
    """The words of a script's ``#!`` line. Another kind of program has none."""
    with contextlib.suppress(OSError), open(program, "rb", buffering=0) as file:
        first_line, _, rest = file.read(512).partition(b"\n")
        if first_line == b"#!/bin/sh" and rest.startswith(b"'''exec'"):
            return ["python"]  # So pip and uv start a script whose interpreter's path won't fit on the line.
        if first_line.startswith(b"#!"):
            return os.fsdecode(first_line.removeprefix(b"#!")).split()
    return []


def runs_module_with_this_python(argv: Sequence[str]) -> bool:
    if not invocation_of(argv, "python").runs_module:
        return False
    is_same_file = os.path.realpath(argv[0]) == os.path.realpath(sys.executable)
    return is_same_file and not is_python_of_another_environment(argv[0])


def is_python_of_another_environment(program: str) -> bool:
    """Whether this is the Python of a virtual environment other than the suite's.

    It may be a link to the suite's Python, but must find only what is installed in its own environment.
    """
    if _family_of(program) != "python":
        return False
    return _virtual_environment_of(program) not in (None, _virtual_environment_of(sys.executable))


def _virtual_environment_of(program: str) -> str | None:
    folder = os.path.dirname(os.path.abspath(program))
    for candidate in (folder, os.path.dirname(folder)):
        if os.path.isfile(f"{candidate}/pyvenv.cfg"):
            return os.path.realpath(candidate)
    return None
