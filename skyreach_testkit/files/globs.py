"""Globs for the names of a scan, in which ``*`` stays within a folder and ``**`` crosses folders."""

import functools
import re

_TOKEN = re.compile(r"(?:^|(?<=/))\*\*/|\*\*+|\[[^]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


def is_match(glob: str, name: str) -> bool:
    """Tell whether a name matches a glob. It also matches itself, so ``pages/[id].tsx`` needs no escaping."""
    return name == glob or bool(_pattern(glob).fullmatch(name))


def matching(glob: str, names: set[str]) -> set[str]:
    """Return the names that match a glob."""
    itself = {glob} & names
    return itself | set(filter(_pattern(glob).fullmatch, names)) if has_wildcard(glob) else itself


def has_wildcard(glob: str) -> bool:
    return any(sign in glob for sign in "*?[")


@functools.lru_cache(maxsize=1024)
def _pattern(glob: str) -> re.Pattern[str]:
    try:
        return re.compile("".join(map(_token_as_regex, _TOKEN.findall(glob))), re.DOTALL)
    except re.error:  # Such as [my-app], whose range runs backwards.
        return re.compile(re.escape(glob))


def _token_as_regex(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("**"):
        return ".*"
    if not (token.startswith("[") and token.endswith("]")):
        return re.escape(token)
    inside = token[1:-1]
    members = re.escape(inside.removeprefix("!")).replace("\\-", "-")
    return f"[^/{members}]" if inside.startswith("!") else f"[{members}]"
