"""What a caller asks for when it wants a command started."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import NamedTuple

from ..launch.environment import Overrides
from ..process.wiring import MAX_OUTPUT, Tty, Wiring
from ..text.arguments import StrPath, as_bytes


class Prompts(NamedTuple):
    """Lines to type, each once the program has printed the prompt."""

    prompt: str | re.Pattern[str]
    lines: list[str]
    needed: int  # The program may exit once it has had this many.


@dataclass
class Request:
    """One command, as the test or the kit wants it. The first fields are the keywords of ``Sandbox.run``."""

    args: Iterable[StrPath] = ()
    entry: Iterable[StrPath] = ()
    env: Overrides | None = None
    cwd: StrPath | None = None
    timeout: float | EllipsisType | None = ...
    check: bool = False
    input: str | bytes | None = None
    max_output: int = MAX_OUTPUT
    merge_stderr: bool = False
    tty: Tty = False
    size: tuple[int, int] = (80, 24)
    interactive: bool = False  # The test sends input while the program runs.
    prompts: Prompts | None = None
    readable: Sequence[str] = ()  # More folders that it must be able to read under isolation.
    is_reported: bool = True  # Otherwise the caller judges the result, and puts on record what it likes.
    internal: bool = False  # It is the kit's own, so stubs, aliases and the test's variables don't apply.

    @functools.cached_property
    def wiring(self) -> Wiring:
        """How its streams are connected. This raises if the keywords contradict each other."""
        return Wiring(
            None if self.input is None else as_bytes(self.input, "input"),
            interactive=self.interactive,
            tty=self.tty,
            size=self.size,
            merge_stderr=self.merge_stderr,
            max_output=self.max_output,
        )
