"""Globs in which ``*`` stays within a folder and ``**`` crosses folders."""

import re
from collections.abc import Collection

_TOKEN = re.compile(r"(?:^|(?<=/))\*\*/|\*\*+|\[[^]/]+\]|.", re.DOTALL)
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


def matching(glob: str, names: Collection[str]) -> set[str]:
    """A name also matches itself, so ``pages/[id].tsx`` needs no escaping."""
    itself = {glob} if glob in names else set()
    if not any(sign in glob for sign in "*?["):
        return itself
    try:
        pattern = re.compile("".join(map(_translate, _TOKEN.findall(glob))), re.DOTALL)
    except re.error:  # Such as [my-app], whose range runs backwards.
        return itself
    return itself | set(filter(pattern.fullmatch, names))


def _translate(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if token.startswith("**"):
        return ".*"
    if not (token.startswith("[") and token.endswith("]")):
        return re.escape(token)
    inside = token[1:-1]
    members = re.escape(inside.removeprefix("!")).replace("\\-", "-")
    return f"[^/{members}]" if inside.startswith("!") else f"[{members}]"
