"""Replaces what differs from run to run, without hiding what shouldn't."""

import functools
import json
import os
import re
import urllib.parse
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import AnyStr, NamedTuple, TypeAlias

from ..environment.clock import parse_instant
from ..system import clocks, slashed
from ..text.arguments import as_list
from ..text.display import brief, spellings
from .patterns import after_escape, boundary

Target: TypeAlias = str | int | os.PathLike[str] | re.Pattern[str]

# Two times or process ids are equal in some runs and not in others, so numbers would be flaky.
_NEVER_NUMBERED = ("[TS]", "[PID]")
_NUMBERED = re.compile(r"\[\w+\]")


class Redaction(NamedTuple):
    """One thing to replace, or to protect."""

    pattern: re.Pattern[str]
    placeholder: str | None  # None protects the match.
    numbered: bool = False
    literal: str = ""
    is_general: bool = False  # One of the class's ``redactions``, which know a value only by its form.


class Replacement(NamedTuple):
    """One value in a text, and what stands for it."""

    start: int
    end: int
    name: str  # The placeholder with its number, such as [UUID_2].
    rule: Redaction


def own_rule(target: Target, placeholder: str) -> Redaction:
    """Return the rule for a test's ``redact(...)``. Anything but a compiled pattern is literal."""
    if isinstance(target, re.Pattern):
        return _pattern_rule(target, placeholder)
    literal = _literal(target)
    # A port or a process id can turn up by chance in a longer number, such as the one in the repo's name.
    whole = rf"(?<![0-9].{{{len(literal)}}})(?![0-9])" if isinstance(target, int) else ""
    return _pattern_rule(re.escape(literal) + whole, placeholder)._replace(literal=literal)


def _pattern_rule(pattern: str | re.Pattern[str], placeholder: str) -> Redaction:
    if not isinstance(placeholder, str):
        raise TypeError(f"a placeholder is a string such as '[ID]', not {brief(placeholder)}")
    return Redaction(re.compile(pattern), placeholder, _is_numbered(placeholder))


def _is_numbered(placeholder: str) -> bool:
    """Tell whether different values get different numbers in this placeholder, as in ``[ID_2]``."""
    return placeholder not in _NEVER_NUMBERED and bool(_NUMBERED.fullmatch(placeholder))


def has_placeholder(text: str, placeholder: str) -> bool:
    """Tell whether the text has this placeholder, with any number or none."""
    with_number = _is_numbered(placeholder) and re.search(rf"{re.escape(placeholder[:-1])}_\d+\]", text)
    return placeholder in text or bool(with_number)


def _literal(target: object) -> str:
    if not isinstance(target, (str, int, os.PathLike)):
        raise TypeError(f"expected text, a number, a path or a compiled pattern, not {brief(target)}")
    if target == "":
        raise ValueError("an empty string would match everywhere: pass the value to redact or keep")
    return os.fspath(target) if isinstance(target, os.PathLike) else str(target)


def _keep_rule(target: Target) -> Redaction:
    """Return a rule that protects the target from all later rules."""
    if isinstance(target, re.Pattern):
        return Redaction(target, None)
    # Whole values only: protecting the first half of an id would expose the second.
    literal = _literal(target)
    before = boundary(len(literal))
    return Redaction(
        re.compile(rf"{re.escape(literal)}{before}(?![0-9A-Za-z])", re.DOTALL), None, literal=literal
    )


@functools.lru_cache(maxsize=128)
def _path_forms(path: str) -> set[str]:
    """Return the ``spellings`` of a path, and its forms in a URL, a shell and the output of git."""
    if re.fullmatch(r"[A-Za-z0-9_./-]*", path):  # Only its slashes are ever escaped.
        return {path, path.replace("/", "\\/"), path.replace("/", "%2F")}
    as_json = {json.dumps(path)[1:-1], json.dumps(path, ensure_ascii=False)[1:-1]}
    raw = os.fsencode(path)
    return {
        *spellings(path),
        *as_json,
        *(spelling.replace("/", "\\/") for spelling in as_json),
        *(urllib.parse.quote(raw, safe=safe) for safe in ("", "/", "/!$&'()*+,;=:@")),
        re.sub(r"([^\w/.,:@%+=-])", r"\\\1", path),  # A shell's backslashes
        path.replace("'", "'\"'\"'"),
        path.replace("'", "'\\''"),
        "".join(chr(byte) if byte < 128 else f"\\{byte:03o}" for byte in raw),  # Git's quoting
    }


@functools.lru_cache(maxsize=128)
def _path_pattern(spelling: str) -> re.Pattern[str]:
    """Compile a pattern for a whole path: ``/app`` is in ``-I/app``, not in ``/usr/src/app`` or ``/app2``."""
    size = len(spelling)
    # A path of one part is also the end of a glob or a template: **/build, ${OUT}/build.
    joined = r"\w.*?\]})~-" if spelling.rfind("/") == 0 else r"\w.-"
    before = (
        rf"(?:(?<![{joined}].{{{size}}})|{after_escape(size)}|(?<=-[A-Za-z].{{{size}}})|(?<=%2F.{{{size}}}))"
    )
    return re.compile(rf"{re.escape(spelling)}{before}(?![\w-]|\.\w)", re.DOTALL)


class Redactor:
    """Redacts one snapshot. Each rule sees only what earlier rules left, so nothing is redacted twice."""

    def __init__(
        self,
        *,
        own: Sequence[Redaction] = (),
        paths: Mapping[str, str] | None = None,
        patterns: Iterable[tuple[str | re.Pattern[str], str]] = (),
        keep: Iterable[Target] = (),
        instants: Collection[datetime] = (),
        keeps_time: Callable[[str], bool] | None = None,
    ) -> None:
        """The set clocks' ``instants`` get no placeholder, nor does a time that ``keeps_time`` picks."""
        self._instants = instants
        self._keeps_time = keeps_time
        self._numbers: dict[str, dict[str, int]] = {}
        # Redacts a key without numbers, for sorting. Keys repeat, so the answers are remembered.
        self.masked_key = functools.cache(functools.partial(self.redact, numbered=False))
        self.placeholders_used: set[str] = set()
        self.results: list[str] = []  # Of ``redact``: the pieces of a snapshot, not yet indented or escaped.
        spelled = {spelling: name for path, name in (paths or {}).items() for spelling in _path_forms(path)}
        longest_first = sorted(spelled, key=lambda spelling: (-len(spelling), spelling))
        self._paths = {spelling: spelled[spelling] for spelling in longest_first}
        self._folders = list(paths or ())
        self._first = [
            *map(self._respelled, map(_keep_rule, as_list(keep, "keep"))),
            *sorted(map(self._respelled, own), key=lambda rule: -len(rule.literal)),
        ]
        try:
            self._last = [
                _pattern_rule(pattern, placeholder)._replace(is_general=True)
                for pattern, placeholder in patterns
            ]
        except (TypeError, ValueError, re.error) as error:
            raise ValueError(f"redactions must be pairs of a pattern and a placeholder: {error}") from None

    def redact(self, text: str, *, numbered: bool = True) -> str:
        text = slashed.respell(text, self._folders)
        found = self.replacements(text, numbered=numbered)
        self.results.append(spliced(text, ((start, end, name) for start, end, name, _ in found)))
        return self.results[-1]

    def replacements(self, text: str, *, numbered: bool = True) -> Iterator[Replacement]:
        """What ``redact`` would replace, from left to right."""
        paths = [Redaction(_path_pattern(path), name) for path, name in self._paths.items() if path in text]
        free = [(0, len(text))]
        claims: list[Replacement] = []  # Matches that later rules must leave alone, as yet without numbers.
        for rule in (*self._first, *paths, *self._last):
            if rule.literal in text:
                free = _claim(rule, text, free, claims)
        for start, end, name, rule in sorted(claims, key=lambda claim: claim.start):
            value = text[start:end]
            if rule.placeholder is None or (name == "[TS]" and self._is_constant_time(value, rule)):
                continue
            self.placeholders_used.add(name)
            yield Replacement(
                start, end, self.name(name, value) if numbered and rule.numbered else name, rule
            )

    def name(self, placeholder: str, value: str) -> str:
        """Return the numbered placeholder for a value. Equal values get the same one, and others another."""
        self.placeholders_used.add(placeholder)
        if not _is_numbered(placeholder):
            return placeholder
        numbers = self._numbers.setdefault(placeholder, {})
        number = numbers.setdefault(value, len(numbers) + 1)
        return placeholder if number == 1 else f"{placeholder[:-1]}_{number}]"

    def _respelled(self, rule: Redaction) -> Redaction:
        """Return the rule for its literal as ``redact`` spells it, if that holds a path of the sandbox."""
        literal = slashed.respell(rule.literal, self._folders)
        if literal == rule.literal:
            return rule
        return _keep_rule(literal) if rule.placeholder is None else own_rule(literal, rule.placeholder)

    def _is_constant_time(self, timestamp: str, rule: Redaction) -> bool:
        """Tell whether a timestamp is the same in each run, and so needs no placeholder."""
        is_set_clock = bool(self._instants) and _instant_of(timestamp) in self._instants
        return is_set_clock or (
            rule.is_general and self._keeps_time is not None and self._keeps_time(timestamp)
        )


def _instant_of(timestamp: str) -> datetime | None:
    try:
        return parse_instant(timestamp)
    except ValueError:
        return None


def is_far_from_now(timestamp: str) -> bool:
    """Tell whether a time is more than a day from the real one, and so isn't from the real clock."""
    instant = _instant_of(timestamp)
    now = datetime.fromtimestamp(clocks.wall_ns() / 10**9, timezone.utc)
    return instant is not None and instant.tzinfo is not None and abs(instant - now) > timedelta(days=1)


def spliced(text: AnyStr, changes: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Return the text with something new in the place of each span. The spans come from left to right."""
    pieces: list[AnyStr] = []
    position = 0
    for start, end, new in changes:
        pieces += [text[position:start], new]
        position = end
    pieces.append(text[position:])
    return text[:0].join(pieces)


def _claim(
    rule: Redaction, text: str, free: list[tuple[int, int]], claims: list[Replacement]
) -> list[tuple[int, int]]:
    """Add the rule's matches in the free spans to ``claims``, and return the spans that stay free."""
    rest = []
    for start, end in free:
        for match in rule.pattern.finditer(text, start, end):
            begin, finish = match.span()
            if begin < finish:
                claims.append(Replacement(begin, finish, rule.placeholder or "", rule))
                rest.append((start, begin))
                start = finish
        rest.append((start, end))
    return rest
