"""The sandboxes that are open in this process."""

from __future__ import annotations

import atexit
import os
from typing import TYPE_CHECKING

from ..text.arguments import StrPath
from ..text.display import say

if TYPE_CHECKING:
    from .sandbox import Sandbox

sandboxes: dict[str, Sandbox] = {}  # By the path of the repo.


def live_sandbox(repo: StrPath) -> Sandbox:
    wanted = os.path.realpath(repo)
    for path, sandbox in list(sandboxes.items()):
        if os.path.realpath(path) == wanted:
            return sandbox
    raise ValueError(
        f"{os.fspath(repo)!r} is not the path of a live sandbox: "
        "pass the path that with_temp_repo() gave, inside its block"
    )


@atexit.register
def _close_abandoned() -> None:
    """Ctrl-C can land between a test's end and the start of ``Session.close``."""
    for sandbox in list(sandboxes.values()):
        if report := sandbox._session.close("interrupted", "The process ended while the sandbox was open.\n"):
            say(report)
