"""Keeps the values of environment variables out of the files that CI uploads."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from ..text.display import visible

# Shorter values are mostly flags, and would blot out ordinary words.
_SHORTEST = 6
_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|_KEY$|APIKEY", re.IGNORECASE)


class Secrets:
    def __init__(self, repo: str, home: str, project: str) -> None:
        self._folders = {"{repo}": repo, "{home}": home}
        self._project = project
        self._names: dict[str, str] = {}
        for name in filter(_SECRET_NAME.search, list(os.environ)):
            self._add(name, os.environ.get(name, ""))

    def sort(self, overrides: Mapping[str, str | None]) -> tuple[dict[str, str | None], list[str]]:
        """Return the overrides that may be stored, and the names of the others."""
        storable: dict[str, str | None] = {}
        for name, value in overrides.items():
            if value is None:
                storable[name] = None
            elif template := self._as_sandbox_path(value):
                storable[name] = template
            else:
                self._add(name, value)
        return storable, [name for name in overrides if name not in storable]

    def scrub(self, text: str) -> str:
        """Hide the values wherever else they turn up: in arguments, output or a traceback."""
        for value in sorted(self._names, key=len, reverse=True):
            text = text.replace(value, f"[${self._names[value]}]")
        return text

    def _as_sandbox_path(self, value: str) -> str | None:
        for placeholder, folder in self._folders.items():
            for spelling in (placeholder, folder):
                rest = value[len(spelling) :]
                # Anything fancier may be a list or a URL that only starts with a path.
                if value.startswith(spelling) and re.fullmatch(r"(/[^:;,?=\n]*)?", rest):
                    return placeholder + rest
        return None

    def _add(self, name: str, value: str) -> None:
        # The record has to name these folders, so a value that is a part of their paths can't be hidden.
        if len(value) >= _SHORTEST and value not in self._project and value not in self._folders["{home}"]:
            self._names.update(dict.fromkeys((value, visible(value), repr(value)[1:-1]), name))
