"""Keeps the values of environment variables out of the files that CI uploads."""

import ast
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ..text.arguments import StrPath
from ..text.display import quote, visible

# Shorter values are mostly flags, and would blot out ordinary words.
_SHORTEST = 6
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|CREDENTIAL|PASS(W|PHRASE)|(?<!BY)(?<!COM)(?<!ASK)PASS(?![A-Z])|(API|ACCESS|PRIVATE)KEY"
    r"|_PWD|(?<![A-Z])(KEYS?|PW|PAT|AUTH|AUTHORIZATION|JWT|DSN|COOKIE|WEBHOOK)(?![A-Z])"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_NAMED_VALUE = re.compile(r"(?<![\w-])(-[\w-]+ |[\w-]+=)(?=([^\s&;,]{1,4096}))")
_STAND_IN = r"\[\$\w+\]"


@functools.lru_cache(maxsize=4096)
def _sounds_secret(name: str) -> bool:
    return _SECRET_NAME.search(re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()) is not None


@functools.lru_cache(maxsize=4096)
def _may_hold_secret(name: str) -> bool:
    return _sounds_secret(name) or name.upper().endswith(("URL", "URI", "PROXY"))


def _secrets_within(value: str) -> list[str]:
    """As in ``--token X``, ``?key=X`` and ``https://me:X@host``."""
    named = [part for name, part in _NAMED_VALUE.findall(value) if _sounds_secret(name)]
    return named + _URL_PASSWORD.findall(value)


@functools.lru_cache(maxsize=256)
def _literals_in(source_file: str) -> frozenset[str]:
    try:
        nodes = ast.walk(ast.parse(Path(source_file).read_bytes()))
    except (OSError, SyntaxError, ValueError, RecursionError):
        return frozenset()
    return frozenset(n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))


def stand_ins(text: str) -> list[str]:
    """What ``scrub`` wrote into this text."""
    return sorted(set(re.findall(_STAND_IN, text)))


class Secrets:
    """The values that one sandbox's record must not hold, each with the name of its variable."""

    def __init__(self, project: str, source_files: Callable[[], Iterable[str]]) -> None:
        """``source_files`` gives the test's own. What stands in them is known to all who have the code."""
        self._folders = {"{project}": project}
        self._source_files = source_files
        self._names: dict[str, str] = {}
        self._seen: set[str] = set()
        self._news: list[str] = []

    def locate(self, repo: str, home: str) -> None:
        self._folders = {"{home}": home, "{repo}": repo, **self._folders}  # Each may lie in the next.

    def notice(self, variables: Mapping[str, StrPath | None]) -> None:
        """A test may set a variable in its own process at any time, so this is called for each command."""
        for name in filter(_may_hold_secret, list(variables)):
            value = str(variables.get(name) or "")
            if not _sounds_secret(name):
                self._add(name, "\n".join(_secrets_within(value)))
            elif not self._is_sandbox_path(value):
                self._add(name, value)

    def split_overrides(self, overrides: Mapping[str, str | None]) -> tuple[dict[str, str | None], list[str]]:
        """Return the overrides that may be stored, and the names of the others."""
        self.notice(overrides)
        storable: dict[str, str | None] = {}
        for name, value in overrides.items():
            if not value:
                storable[name] = value
            elif stored := self._storable(name, value):
                storable[name] = stored
            else:
                self._add(name, value)
        return storable, [name for name in overrides if name not in storable]

    def scrub(self, text: str) -> str:
        """Hide the values wherever else they turn up: in arguments, output or a traceback."""
        found = sorted((value for value in self._names if value in text), key=len, reverse=True)
        if not found:
            return text
        # In one pass and past the stand-ins, or a value could be found again in one of their names.
        pattern = "|".join([*map(re.escape, found), _STAND_IN])
        return re.sub(pattern, lambda m: f"[${self._names[m[0]]}]" if m[0] in self._names else m[0], text)

    def scrub_names(self, overrides: Mapping[str, StrPath | None], *names: str) -> list[str]:
        """For the names of a sandbox's folders, which are chosen before any command has run."""
        for variables in (os.environ, overrides):
            self.notice(variables)
        self.split_overrides({n: str(v) for n, v in overrides.items() if v and str(v) in "/".join(names)})
        return list(map(self.scrub, names))

    def take_news(self) -> list[str]:
        """The values that have become secret since the last call."""
        news, self._news = self._news, []
        return news

    def _storable(self, name: str, value: str) -> str | None:
        if self.scrub(value) != value or _secrets_within(value):
            return None
        template = self._with_placeholders(value)
        if self._is_sandbox_path(value):
            return template
        for file in () if _sounds_secret(name) else self._source_files():
            if literals := [form for form in (template, value) if form in _literals_in(file)]:
                return literals[0]
        return None

    def _with_placeholders(self, value: str) -> str:
        for placeholder, folder in self._folders.items():
            if folder in value:  # Compiling the pattern costs as much as a small command.
                value = re.sub(rf"(?<![\w./}}-]){re.escape(folder)}(?![\w.-])", placeholder, value)
        return value

    def _is_sandbox_path(self, value: str) -> bool:
        # Anything fancier may be a list, a URL or a command that only starts with a path.
        match = re.fullmatch(r"\{(?:repo|home)\}(/[^:;,?=\n]*)?", self._with_placeholders(value))
        return match is not None and (len(match[0].split()) == 1 or os.path.lexists(value))

    def _add(self, name: str, value: str) -> None:
        if value in self._seen:
            return
        self._seen.add(value)
        # A diff, or a program that indents, shows the lines of a key apart.
        for part in (value, *map(str.strip, value.splitlines()), *_secrets_within(value)):
            # The record has to name these folders, so a part of their paths can't be hidden.
            if len(part) >= _SHORTEST and not any(part in folder for folder in self._folders.values()):
                self._news += (spellings := _spellings(part))
                self._names.update(dict.fromkeys(spellings, name))


def _spellings(value: str) -> set[str]:
    """As it looks in output, a traceback or JSON, and each of those inside a quoted command."""
    plain = {value, visible(value), repr(value)[1:-1], json.dumps(value)[1:-1]}
    return plain | {quote(text).strip("'") for text in plain}
