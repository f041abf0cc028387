"""Decides what is secret, for all that the kit writes or prints.

A secret is inherited, from the machine's or the process's environment, or is in a variable that the test
gives its commands. Both kinds are hidden in the record, in reports and in messages. Only the first kind bars
a snapshot or a transcript from being stored, or is hidden from the test itself, since a test may well make up
a token and expect to see it. A literal of the test's source is of neither kind: whoever has the code has it.
"""

import functools
import itertools
import json
import os
import re
import urllib.parse
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath

from ..system.first_environ import AT_FIRST_USE, current_environ, machine_environ
from ..text.display import CUT_MARK, escaped, quote, sounds_secret, spellings

# Shorter values are mostly flags, and would blot out ordinary words.
_SHORTEST = 6
_MOST_SEARCHED = 100  # Up to this many spellings, it is faster to search a text for each.
_SHORTEST_KEY = 20  # For a value that is suspect only because the kit doesn't know where it came from.
_SHORTEST_PIECE = 8  # Of a secret that was cut.
# A URL's user is a token if it is too long for a name, or is fairly long and has a digit.
_URL_TOKEN = r"://([^/\s:@]{20,4096}|(?=[^/\s:@\d]{0,19}\d)[^/\s:@]{12,19})(?::[^/\s]{0,4096})?@"
_URL_PASSWORD = r"://[^/\s:@]*:([^/\s]{1,4096})@"
_AUTHORIZATION = r"\b(?:Bearer|Basic) (\S+)"
_CONNECTION_FIELD = r"""(?:^|[;?&\s])(\w+=)["']?([^\s&;"']+)"""
# Between semicolons, a value may hold spaces and ampersands.
_SEMICOLON_FIELD = r"(?:^|;)\s*(\w+=)([^;\n]+)"
# Where a terminal has wrapped a row. In a styled screen, the style ends there and starts again.
_ROW_BREAK = re.compile(r"(?:\[/\])?\n(?:\[[\w #()]+\])?")
_NAMED_VALUE = r"""(?<![\w-])(-[\w-]+\s+|[\w-]+=)["']?(?=([^\s&;,"']{1,4096}))"""
_STAND_IN = r"\[\$\w+\]"


@functools.lru_cache(maxsize=16)  # So an environment is searched once for each change.
def _secrets_among(items: tuple[tuple[str, str | None], ...]) -> list[tuple[str, str, str]]:
    """Return each secret of these variables, after its variable's name and value."""
    return [(name, value, each) for name, value in items if value for each in _secrets_of(name, value)]


@functools.lru_cache(maxsize=4096)
def _secrets_of(name: str, value: str) -> tuple[str, ...]:
    """Return the parts of a variable's value that are secret. That is all of it if the name says so."""
    if sounds_secret(name):
        return (value,)
    between = re.findall(_SEMICOLON_FIELD, value) if ";" in value else []
    whole = [part for field, part in between if sounds_secret(field)]
    if any(word in name.upper() for word in ("URL", "URI", "PROXY")):
        return (*whole, *_secrets_within(value))
    # Any other variable may hold prose, such as a commit's message, so only an address's syntax counts.
    fields = [part for field, part in re.findall(_CONNECTION_FIELD, value) if sounds_secret(field)]
    return (*whole, *fields, *_url_secrets(value))


def _url_secrets(value: str) -> list[str]:
    """Find the password and the token of each URL, as they are written and as a program would decode them."""
    found = re.findall(_URL_PASSWORD, value) + re.findall(_URL_TOKEN, value)
    return found + [urllib.parse.unquote(each) for each in found]


def _secrets_within(value: str) -> list[str]:
    """Find the secrets in a text such as ``--token X``, ``?key=X``, ``Bearer X`` or ``https://me:X@host``."""
    named = [part for name, part in re.findall(_NAMED_VALUE, value) if sounds_secret(name)]
    return named + re.findall(_AUTHORIZATION, value) + _url_secrets(value)


def stand_ins(text: str) -> list[str]:
    """Return the names, such as ``[$TOKEN]``, that ``scrub`` wrote into this text in place of secrets."""
    return sorted(set(re.findall(_STAND_IN, text)))


class Secrets:
    """The secrets that one sandbox knows of, each with the name of its variable."""

    def __init__(self, project: str, is_public: Callable[[str], bool]) -> None:
        """``is_public`` says whether a value is known to all who have the test's code."""
        self._folders = {"{project}": project}
        self._is_public = functools.cache(is_public)  # Each command asks again.
        self._names: dict[str, str] = {}  # For each spelling of a secret, its variable.
        self._in_messages: dict[str, str] = {}  # Those of them that are more than a path.
        self._inherited: dict[str, str] = {}  # Those of them that this process's environment has held.
        self._sources: dict[str, set[str]] = {}  # For each spelling, the values that it was taken from.
        self._sizes: dict[str, frozenset[int]] = {}  # The spellings' lengths, by their first character.
        self._news: list[str] = []
        # The suite may have removed a token from os.environ, and a program may still come by it.
        for environ in (machine_environ(), AT_FIRST_USE, os.environ):
            self.notice(environ, is_inherited=True)

    def locate(self, repo: str, home: str) -> None:
        """Note the sandbox's folders, so that paths in them aren't taken for secrets."""
        self._folders = {"{home}": home, "{repo}": repo, **self._folders}  # Each may lie in the next.

    def notice(self, variables: Mapping[str, str | None], *, is_inherited: bool = False) -> None:
        """Learn the secrets among these variables. Each command calls this, since a test may set more."""
        is_inherited = is_inherited or variables is os.environ
        items = (current_environ() if variables is os.environ else dict(variables)).items()
        for name, value, secret in _secrets_among(tuple(items)):
            if not self._is_sandbox_path(secret):
                # The test may have passed one of the machine's values on under a telling name.
                is_the_machines = is_inherited or secret in machine_environ().values()
                self._add(name, secret, source=value, is_inherited=is_the_machines)

    def hider_after(self, redact: Callable[[str], str]) -> Callable[[str], str]:
        """Return a function that hides the inherited secrets in a text that has been redacted in this way."""
        # Redaction takes the id out of a key like <uuid>:<password>, and leaves the rest beside it.
        remainders = {
            rest: name
            for spelling, name in self._inherited.items()
            for rest in re.split(r"\[\w+\]", redact(spelling))
            if rest != spelling and len(rest) >= _SHORTEST and not self._is_literal(spelling)
        }

        def hide(text: str) -> str:
            for rest, name in remainders.items():
                if f"]{rest}" in text or f"{rest}[" in text:
                    self._add(name, rest, is_inherited=True)
            return self._replace(text, self._inherited)

        return hide

    def notice_words(self, words: Sequence[str]) -> None:
        """Learn the secrets among a command's words. One that has no variable is given a name."""
        for value in _secrets_within(" ".join(words)):
            if self.scrub(value) == value and not self._is_sandbox_path(value):
                names = (f"ALIAS_SECRET_{number}" for number in itertools.count(1))
                self._add(next(name for name in names if name not in self._names.values()), value)

    def split_overrides(self, overrides: Mapping[str, str | None]) -> tuple[dict[str, str | None], list[str]]:
        """Return the overrides that may be stored, and the names of the others."""
        self.notice(overrides)
        storable: dict[str, str | None] = {}
        for name, value in overrides.items():
            if not value:
                storable[name] = value
            elif stored := self._storable(value):
                storable[name] = stored
            else:
                is_path = all(map(_is_in_a_real_folder, value.split(os.pathsep)))
                self._add(name, value, shortest=_SHORTEST_KEY, is_path=is_path)
        return storable, [name for name in overrides if name not in storable]

    def scrub(self, text: str) -> str:
        """Put ``[$NAME]`` in the place of each secret in a text that is about to be recorded."""
        return self._replace_pieces(self._replace(text, self._names), self._names)

    def scrub_message(self, text: str, only_inherited: bool = False) -> str:
        """Do as ``scrub`` does, but leave a withheld path, without which a reader couldn't find a file."""
        variables = self._inherited if only_inherited else self._in_messages
        return self._replace_pieces(self._replace(text, variables), variables)

    def unfinished_secret(self, text: str) -> str:
        """Return the end of a growing text, if more of the text could turn that into a secret."""
        return max((_overlap(text, spelling) for spelling in list(self._in_messages)), key=len, default="")

    def _replace_pieces(self, text: str, variables: Mapping[str, str]) -> str:
        """Replace the start of a secret before each mark of a cut, and the end of one after it."""
        parts = CUT_MARK.split(text) if "[..." in text else []
        for mark in range(1, len(parts), 2):
            for spelling, name in list(variables.items()):
                start = _overlap(parts[mark - 1], spelling)
                if len(start) >= _SHORTEST_PIECE and not self._is_literal(spelling):
                    parts[mark - 1] = f"{parts[mark - 1].removesuffix(start)}[${name}]"
                end = _overlap(spelling, parts[mark + 1])
                if len(end) >= _SHORTEST_PIECE and not self._is_literal(spelling):
                    parts[mark + 1] = f"[${name}]{parts[mark + 1].removeprefix(end)}"
        return "".join(parts) or text

    def _replace(self, text: str, variables: Mapping[str, str]) -> str:
        """Replace each of these spellings by its variable's name, also where a screen has wrapped it."""
        if not variables:
            return text
        unwrapped = _ROW_BREAK.sub("", text) if "[/]" in text else text.replace("\n", "")
        occurring = (value for each in {text, unwrapped} for value in self._occurring(variables, each))
        found = {value for value in occurring if not self._is_literal(value)}
        if not found:
            return text
        # The record has to name the sandbox's folders. And a value must not be found again in a stand-in.
        names = {value: f"[${variables[value]}]" for value in found}
        names.update({folder: folder for folder in self._folders.values()})
        gap = f"(?:{_ROW_BREAK.pattern})?"
        patterns = [
            gap.join(map(re.escape, value)) if value in found and "\n" not in value else re.escape(value)
            for value in sorted(names, key=len, reverse=True)
        ]
        return re.sub(
            "|".join([*patterns, _STAND_IN]),
            lambda match: names.get(match[0]) or names.get(_ROW_BREAK.sub("", match[0]), match[0]),
            text,
        )

    def _occurring(self, spellings: Mapping[str, str], text: str) -> Iterator[str]:
        """Yield the spellings that the text has. Thousands of them take no longer than a hundred."""
        if len(spellings) <= _MOST_SEARCHED:
            return (spelling for spelling in list(spellings) if spelling in text)
        # A shared sandbox may learn new ones in each test. So look up the text's pieces in their place.
        pieces = (
            text[at : at + size] for at, first in enumerate(text) for size in self._sizes.get(first, ())
        )
        return filter(spellings.__contains__, pieces)

    def scrub_names(self, overrides: Mapping[str, str | None], *names: str) -> list[str]:
        """Hide secrets in the names of a sandbox's folders, which are chosen before any command has run."""
        self.notice(overrides)
        path = "/".join(names)
        in_names = {name: value for name, value in overrides.items() if value and value in path}
        self.split_overrides(in_names)  # From here on, those that may not be stored are secrets.
        return [self.scrub(name) for name in names]

    def take_news(self) -> list[str]:
        """Return the values that have become secret since the last call."""
        news = self._news
        self._news = []
        return news

    def _storable(self, value: str) -> str | None:
        """Return the form in which the record may hold a variable's value, or None if it may not."""
        if self.scrub(value) != value:
            return None
        template = self._with_placeholders(value)
        if self._is_sandbox_path(value) and not _secrets_within(value):
            return template
        return next(filter(self._is_public, (template, value)), None)

    def _is_literal(self, spelling: str) -> bool:
        """Tell whether the test's source has this. Only a text that has it makes that worth finding out."""
        sources = list(self._sources[spelling])
        return any(map(self._is_public, [*sources, *map(self._with_placeholders, sources)]))

    def _with_placeholders(self, value: str) -> str:
        """Write ``{repo}``, ``{home}`` and ``{project}`` for those folders' paths."""
        for placeholder, folder in self._folders.items():
            if folder in value:  # Compiling the pattern costs as much as a small command.
                value = re.sub(rf"(?<![\w./}}-]){re.escape(folder)}(?![\w.-])", placeholder, value)
        return value

    def _is_sandbox_path(self, value: str) -> bool:
        """Tell whether the value is one path in the repo or the home, and nothing more."""
        # Anything fancier may be a list, a URL or a command that only starts with a path.
        match = re.fullmatch(r"\{(?:repo|home)\}(/[^:;,?=\n]*)?", self._with_placeholders(value))
        if match is None:
            return False
        is_one_word = len(match[0].split()) == 1
        return is_one_word or os.path.lexists(value)

    def _add(
        self,
        name: str,
        value: str,
        *,
        source: str = "",
        shortest: int = _SHORTEST,
        is_inherited: bool = False,
        is_path: bool = False,
    ) -> None:
        """Hide this value from now on, with its lines and the secrets in it. ``source`` is what held it."""
        for part, spellings_of_part in _parts(value, shortest):
            if part in self._folders["{project}"]:
                continue
            for spelling in spellings_of_part:
                if spelling not in self._names:
                    self._news.append(spelling)
                    self._sizes[spelling[:1]] = self._sizes.get(spelling[:1], frozenset()) | {len(spelling)}
                self._sources.setdefault(spelling, set()).update((part, value, source or value))
                self._names.setdefault(spelling, name)
                if not is_path:
                    self._in_messages.setdefault(spelling, name)
                if is_inherited:
                    self._inherited.setdefault(spelling, name)


@functools.lru_cache(maxsize=256)
def _parts(value: str, shortest: int) -> list[tuple[str, set[str]]]:
    """Return each part of a secret that a text may have by itself, with its spellings."""
    # A diff, or a program that indents, shows the lines of a key apart.
    parts = {part for part in (value, *map(str.strip, value.splitlines())) if len(part) >= shortest}
    parts.update(part for part in _secrets_within(value) if len(part) >= _SHORTEST)
    return [(part, _forms(part)) for part in parts]


def _overlap(left: str, right: str) -> str:
    """Return the longest end of one text with which the other starts."""
    position = left.find(right[:1], max(len(left) - len(right), 0))
    while position >= 0 and not right.startswith(left[position:]):
        position = left.find(right[0], position + 1)
    return left[position:] if position >= 0 else ""


def _is_in_a_real_folder(path: str) -> bool:
    """Tell a path from a key that only starts with a slash, as base64 may: its first folder exists."""
    parts = PurePath(path).parts
    return os.path.isabs(path) and os.path.isdir(os.path.join(*parts[:2]))


def _forms(secret: str) -> set[str]:
    """Return a secret as it looks in output, a traceback, JSON or pytest's ids, and in a quoted command."""
    forms = spellings(secret) | {escaped(secret), secret.encode("unicode_escape").decode()}
    forms.add(json.dumps(secret, ensure_ascii=False)[1:-1])
    # A screen drops the spaces at which it wraps a row.
    forms |= {secret[: run.start()] + secret[run.end() :] for run in re.finditer(" +", secret)}
    forms.add(repr(secret.encode(errors="surrogateescape"))[2:-1])
    forms.add(repr(re.escape(secret))[1:-1])
    forms.add(secret.replace("\\", "\\\\"))  # As on a transcript's (esc) line.
    return forms | {quote(form).strip("'") for form in forms}
