"""Ways of writing a stub that let a test pass without the case that it is about.

Each check is narrow, since a warning that is often wrong gets turned off. It returns the warning, or "".
"""

import shutil
from collections.abc import Sequence

from ..text.display import quote
from .rules import Call, Rule, as_written, starts_with


def misspelt_rule(name: str, rule: Rule, calls: Sequence[Call]) -> str:
    """Warn of an unused rule that has a command line, or the program's name, in place of the arguments."""
    if rule.used > 0:
        return ""
    meant: list[object] = []
    for expected in rule.expected:
        if isinstance(expected, str) and " " in expected.strip():
            meant.extend(expected.split())
        else:
            meant.append(expected)
    if len(meant) > 1 and isinstance(meant[0], str) and meant[0] == name:
        del meant[0]
    for call in calls:
        if starts_with(call.args, meant) and not rule.matches(call.args):
            return (
                f"the rule {rule} of the stub {name!r} was never used, and another answered this call:\n"
                f"  {quote(name, *call.args)}\n"
                f"Give each argument by itself, without the program's name: {as_written(meant)}"
            )
    return ""


def misspelt_name(name: str, calls: Sequence[Call]) -> str:
    """Warn of an uncalled stub with a name such as ``git push``, which leaves the real git to run."""
    program, _, rest = name.partition(" ")
    if calls or not rest.strip() or shutil.which(program) is None:
        return ""
    return (
        f"the stub {name!r} was never called, and doesn't stand in for {program!r}.\n"
        f"Name only the program: stub({program!r}).{as_written(rest.split())}"
    )
