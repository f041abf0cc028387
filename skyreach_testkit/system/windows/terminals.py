"""Windows has no terminals for the kit, so each of these raises."""

from typing import Any, TypeAlias

from ..features import require

Mode: TypeAlias = Any
LONGEST_LINE = 0


def _absent(*_: object) -> Any:
    require("terminals")


discard_input = foreground_group = has_unread_input = mode_of = open_terminal = _absent
