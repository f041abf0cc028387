"""Names on the commands' ``PATH`` that stand for an entry. Each is a small script."""

import os
from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ..system.writing import replace_file, require_executable
from ..text.arguments import StrPath, as_program_name, as_words
from ..text.display import quote

Aliases: TypeAlias = Mapping[str, Iterable[StrPath]]


def checked_aliases(aliases: Aliases) -> dict[str, list[str]]:
    if not isinstance(aliases, Mapping):
        raise TypeError(f"aliases must be a mapping of names to entries, not a {type(aliases).__name__}")
    checked = {as_program_name(n, "an alias"): as_words(e, f"the alias {n!r}") for n, e in aliases.items()}
    for name, entry in checked.items():
        if not entry:
            raise ValueError(f"the alias {name!r} is empty: give the words that start its program")
    return checked


def write_alias(path: str, argv: list[str], python_path: str) -> None:
    """``python_path`` is added to the caller's ``PYTHONPATH``."""
    setting = (
        f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{quote(python_path)}\n' if python_path else ""
    )
    os.makedirs(os.path.dirname(path), exist_ok=True)
    replace_file(path, os.fsencode(f'#!/bin/sh\n{setting}exec {quote(*argv)} "$@"\n'), 0o755)
    require_executable(path)
