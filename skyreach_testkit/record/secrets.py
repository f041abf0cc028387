"""Keeps the values of environment variables out of the files that CI uploads."""

import functools
import itertools
import os
import re
from collections.abc import Callable, Mapping, Sequence

from ..text.arguments import StrPath
from ..text.display import quote, spellings, visible

# Shorter values are mostly flags, and would blot out ordinary words.
_SHORTEST = 6
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|CREDENTIAL|PASS(W|PHRASE|CODE)|_PWD|(API|ACCESS|PRIVATE)KEY"
    r"|(?<!BY)(?<!COM)(?<!ASK)PASS(?![A-Z])|(?<!MON)(?<!HOT)KEYS?(?![A-Z])"
    r"|(?<![A-Z])(PW|PAT|CREDS|AUTH|AUTHORIZATION|JWT|DSN|COOKIE|WEBHOOK)(?![A-Z]|_(ENV|MODE|TYPE|METHOD)$)"
)
_AFTER_SCHEME = re.compile(r"://[^/\s:@]*:([^/\s@]+)@|\b(?:Bearer|Basic) (\S+)")
_NAMED_VALUE = re.compile(r"""(?<![\w-])(-[\w-]+\s+|[\w-]+=)["']?(?=([^\s&;,"']{1,4096}))""")
_STAND_IN = r"\[\$\w+\]"


@functools.lru_cache(maxsize=4096)
def sounds_secret(name: str) -> bool:
    words = re.sub("(?<=[a-z])(?=[A-Z])", "_", name).upper()  # So apiKey reads as API_KEY.
    return _SECRET_NAME.search(words) is not None


@functools.lru_cache(maxsize=4096)
def _may_hold_secret(name: str) -> bool:
    return sounds_secret(name) or any(word in name.upper() for word in ("URL", "URI", "PROXY"))


def _secrets_within(value: str) -> list[str]:
    """Find the secrets in a text such as ``--token X``, ``?key=X``, ``Bearer X`` or ``https://me:X@host``."""
    named = [part for name, part in _NAMED_VALUE.findall(value) if sounds_secret(name)]
    after_scheme = [password or token for password, token in _AFTER_SCHEME.findall(value)]
    return named + after_scheme


def stand_ins(text: str) -> list[str]:
    """Return the names, such as ``[$TOKEN]``, that ``scrub`` wrote into this text in place of secrets."""
    return sorted(set(re.findall(_STAND_IN, text)))


class Secrets:
    """The values that one sandbox's record must not hold, each with the name of its variable."""

    def __init__(self, project: str, is_public: Callable[[str], bool]) -> None:
        """``is_public`` says whether a value is known to all who have the test's code."""
        self._folders = {"{project}": project}
        self._is_public = functools.cache(is_public)  # Each command asks again.
        self._names: dict[str, str] = {}  # For each spelling of a secret, its variable.
        self._noticed: dict[str, str] = {}  # For each variable, the value that was looked at last.
        self._seen: set[str] = set()  # The values whose spellings have been worked out.
        self._news: list[str] = []

    def locate(self, repo: str, home: str) -> None:
        """Note the sandbox's folders, so that paths in them aren't taken for secrets."""
        self._folders = {"{home}": home, "{repo}": repo, **self._folders}  # Each may lie in the next.

    def notice(self, variables: Mapping[str, StrPath | None]) -> None:
        """Learn the secrets among these variables. A test may set one at any time, so each command calls
        this.
        """
        for name in filter(_may_hold_secret, list(variables)):
            value = str(variables.get(name) or "")
            if self._noticed.get(name) == value:
                continue
            self._noticed[name] = value
            if not sounds_secret(name):
                self._add(name, "\n".join(_secrets_within(value)))
            elif not self._is_sandbox_path(value):
                self._add(name, value)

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
            elif stored := self._storable(name, value):
                storable[name] = stored
            else:
                self._add(name, value)
        return storable, [name for name in overrides if name not in storable]

    def scrub(self, text: str) -> str:
        """Hide the values wherever else they turn up: in arguments, output or a traceback."""
        found = [value for value in self._names if value in text]
        if not found:
            return text
        # The record has to name the sandbox's folders. And a value must not be found again in a stand-in.
        names = {value: f"[${self._names[value]}]" for value in found}
        names.update({folder: folder for folder in self._folders.values()})
        pattern = "|".join([*map(re.escape, sorted(names, key=len, reverse=True)), _STAND_IN])
        return re.sub(pattern, lambda match: names.get(match[0], match[0]), text)

    def scrub_names(self, overrides: Mapping[str, StrPath | None], *names: str) -> list[str]:
        """Hide secrets in the names of a sandbox's folders, which are chosen before any command has run."""
        self.notice(os.environ)
        self.notice(overrides)
        path = "/".join(names)
        in_names = {name: str(value) for name, value in overrides.items() if value and str(value) in path}
        self.split_overrides(in_names)  # From here on, those that may not be stored are secrets.
        return [self.scrub(name) for name in names]

    def take_news(self) -> list[str]:
        """Return the values that have become secret since the last call."""
        news = self._news
        self._news = []
        return news

    def _storable(self, name: str, value: str) -> str | None:
        """Return the form in which the record may hold a variable's value, or None if it may not."""
        if self.scrub(value) != value or _secrets_within(value):
            return None
        template = self._with_placeholders(value)
        if self._is_sandbox_path(value):
            return template
        if sounds_secret(name):
            return None
        for form in (template, value):
            if self._is_public(form):
                return form
        return None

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

    def _add(self, name: str, value: str) -> None:
        """Hide this value from now on, along with its lines and the secrets inside it."""
        if value in self._seen:
            return
        self._seen.add(value)
        # A diff, or a program that indents, shows the lines of a key apart.
        lines = [line.strip() for line in value.splitlines()]
        for part in (value, *lines, *_secrets_within(value)):
            if len(part) >= _SHORTEST and part not in self._folders["{project}"]:
                # A secret is also escaped by the kit's reports and pytest's ids, and quoted in commands.
                forms = spellings(part) | {visible(part), part.encode("unicode_escape").decode()}
                forms |= {quote(form).strip("'") for form in forms}
                self._news.extend(forms)
                self._names.update(dict.fromkeys(forms, name))
