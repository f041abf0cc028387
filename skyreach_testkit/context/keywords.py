"""The keywords that wrappers pass on, spelled out for editors and type checkers."""

from collections.abc import Iterable
from types import EllipsisType
from typing import TypedDict

from ..isolation.policy import Isolation
from ..launch.aliases import Aliases
from ..launch.environment import Overrides
from ..process.wiring import Tty
from ..text.arguments import StrPath
from .settings import Redactions


class _CommandKeywords(TypedDict, total=False):
    """What every way of starting a program takes."""

    entry: Iterable[StrPath]
    env: Overrides | None
    cwd: StrPath | None
    timeout: float | EllipsisType | None
    max_output: int
    merge_stderr: bool
    tty: Tty
    size: tuple[int, int]


class SpawnKeywords(_CommandKeywords, total=False):
    """Those of ``Sandbox.spawn``."""

    input: str | bytes | None


class ScribeKeywords(_CommandKeywords, total=False):
    """Those of ``Sandbox.run``, for a caller that makes the input itself."""

    check: bool


class RunKeywords(ScribeKeywords, total=False):
    """Those of ``Sandbox.run``."""

    input: str | bytes | None


class SandboxKeywords(TypedDict, total=False):
    """Those of ``Sandbox`` that ``with_temp_repo`` doesn't name itself."""

    suite: str | None
    project_root: StrPath | None
    env: Overrides | None
    timeout: float | None
    isolation: Isolation | None
    entry: Iterable[StrPath]
    redactions: Redactions
    aliases: Aliases | None
    base: StrPath | None
    strict: bool
