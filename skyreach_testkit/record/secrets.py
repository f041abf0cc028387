"""Keeps the values of environment variables out of the files that CI uploads."""

import functools
import json
import re
from collections.abc import Mapping

from ..text.display import quote, visible

# Shorter values are mostly flags, and would blot out ordinary words.
_SHORTEST = 6
_SECRET_NAME = re.compile("TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIAL|_KEY$|APIKEY", re.IGNORECASE)


@functools.lru_cache(maxsize=4096)
def _sounds_secret(name: str) -> bool:
    return _SECRET_NAME.search(name) is not None


def stand_ins(text: str) -> list[str]:
    """What ``scrub`` wrote into this text."""
    return sorted(set(re.findall(r"\[\$\w+\]", text)))


class Secrets:
    """The values that one sandbox's record must not hold, each with the name of its variable."""

    def __init__(self, repo: str, home: str, project: str) -> None:
        self._folders = {"{repo}": repo, "{home}": home}
        self._project = project
        self._names: dict[str, str] = {}
        self._seen: set[str] = set()

    def notice(self, inherited: Mapping[str, str]) -> None:
        """A test may set a variable in its own process at any time, so this is called for each command."""
        for name in filter(_sounds_secret, list(inherited)):
            if not self._as_sandbox_path(value := inherited.get(name, "")):
                self._add(name, value)

    def split_overrides(self, overrides: Mapping[str, str | None]) -> tuple[dict[str, str | None], list[str]]:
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
        found = sorted((value for value in self._names if value in text), key=len, reverse=True)
        if not found:
            return text
        # In one pass, or a value could be found again in the name that replaced another.
        return re.sub("|".join(map(re.escape, found)), lambda match: f"[${self._names[match[0]]}]", text)

    def _as_sandbox_path(self, value: str) -> str | None:
        for placeholder, folder in self._folders.items():
            for spelling in (placeholder, folder):
                rest = value[len(spelling) :]
                # Anything fancier may be a list or a URL that only starts with a path.
                if value.startswith(spelling) and re.fullmatch(r"(/[^:;,?=\n]*)?", rest):
                    return placeholder + rest
        return None

    def _add(self, name: str, value: str) -> None:
        if value in self._seen:
            return
        self._seen.add(value)
        # A diff, or a program that indents, shows the lines of a key apart.
        for part in (value, *map(str.strip, value.splitlines())):
            # The record has to name these folders, so a part of their paths can't be hidden.
            if len(part) >= _SHORTEST and part not in self._project and part not in self._folders["{home}"]:
                self._names.update(dict.fromkeys(_spellings(part), name))


def _spellings(value: str) -> set[str]:
    """As it looks in output, a traceback or JSON, and each of those inside a quoted command."""
    plain = {value, visible(value), repr(value)[1:-1], json.dumps(value)[1:-1]}
    return plain | {quote(text).strip("'") for text in plain}
