"""Notices pytest's ``monkeypatch.delenv``, which leaves no trace if the variable wasn't set.

``delenv("NO_COLOR", raising=False)`` must unset the kit's pin, whether or not this machine has the variable.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

from ..system.environ import canonical

# Each deletion in force, with an object that tells it from an earlier deletion of the same name.
DELETIONS: dict[str, object] = {}


def notice_delenv() -> Callable[[], None]:
    """Keep ``DELETIONS`` up to date, if pytest is loaded. Return the function that stops that."""
    patcher = getattr(sys.modules.get("pytest"), "MonkeyPatch", None)
    if patcher is None:
        return lambda: None
    original = patcher.delenv

    @functools.wraps(original)
    def delenv(self: Any, name: str, raising: bool = True) -> None:
        __tracebackhide__ = True
        original(self, name, raising)
        self.setitem(DELETIONS, canonical(name), object())  # So monkeypatch takes it back with the deletion.

    def stop() -> None:
        if patcher.delenv is delenv:  # Otherwise the test has put its own there.
            patcher.delenv = original

    patcher.delenv = delenv
    return stop
