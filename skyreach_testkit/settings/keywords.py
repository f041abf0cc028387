"""What a test asks of its sandbox: the part that is fixed when it opens, and the part that may change.

The keywords of its commands are here too, and so is ``OpenedSandbox``, which each feature is given.
"""

import functools
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias, TypedDict, TypeVar

from ..environment.aliases import Aliases, checked_aliases
from ..environment.clock import Clock
from ..environment.layers import GivenEnv, Overrides, checked_overrides, is_copy
from ..environment.watch import EnvironWatch
from ..files.layout import Layout
from ..files.nodes import Plan
from ..isolation.policy import Enforcement, Isolation
from ..process.streams import MAX_OUTPUT, USUAL_SIZE, Tty, Wiring
from ..storage.paths import SandboxPaths
from ..system import conventions, files
from ..text.arguments import StrPath, as_bytes, checked_timeout
from .identity import TestIdentity

_Items = TypeVar("_Items")
Redactions: TypeAlias = Sequence[tuple[str | re.Pattern[str], str]]


class FixedKeywords(NamedTuple):
    """The keywords that decide where a sandbox is and what it starts with."""

    title: str | None
    suite: str | None
    layout: Layout
    init_git: bool
    project_root: StrPath | None
    isolation: Isolation | None
    base: str | None


class ChangeableKeywords(NamedTuple):
    """The keywords that are consulted each time that they matter, as the test gave them."""

    entry: Sequence[str]
    env: Overrides | None
    aliases: Aliases | None
    timeout: float | None
    redactions: Redactions
    keep_on_fail_env: str
    strict: bool
    failure_type: type[BaseException] = AssertionError


class LiveSettings:
    """The settings as they are now. A test case's are its attributes, which the test may change."""

    def __init__(self, read: Callable[[], ChangeableKeywords]) -> None:
        self.now = read
        self.clocks: list[Clock] = []  # All that were set, since a snapshot may show an earlier one.
        self.homes_used: list[str] = []  # The HOME of each of the test's commands.
        self.on_set_clock: Callable[[], None] = lambda: None
        self._environ: Mapping[str, str] = os.environ  # What a copy in ``_env`` is compared with.
        self._env: dict[str, StrPath | None] = conventions.Variables()
        self._env_setting: dict[str, str | None] = {}  # As it was when ``_env`` last followed it.
        self._iterators: dict[object, list[Any]] = {}
        # A bad value is reported now, and not only if a command comes to use it.
        self.env()
        self.timeout()
        self.aliases()

    def env(self) -> dict[str, StrPath | None]:
        """Return ``sandbox.env``, which follows the setting except where the test has changed it."""
        given = self.now().env
        old = self._env_setting
        new = checked_overrides({} if given is None else given)
        if new == old:
            return self._env
        for name in {**old, **new}:
            is_untouched = self._env.get(name, ...) == old.get(name, ...)
            if is_untouched and name in new:
                self._env[name] = new[name]
            elif is_untouched:
                del self._env[name]
        self._env_setting = new
        self._remember_environ()
        return self._env

    def own_env(self) -> GivenEnv:
        """Return ``sandbox.env`` without what it merely copied from ``os.environ``."""
        return GivenEnv.of(self.env(), self._environ)

    def replace_env(self, variables: dict[str, StrPath | None]) -> None:
        self.env()  # What the setting says by now is replaced too.
        self._env = variables
        self._remember_environ()

    def _remember_environ(self) -> None:
        """Keep ``os.environ`` as it is now, if ``_env`` is a copy. Otherwise it may yet become one."""
        self._environ = dict(os.environ) if is_copy(self._env, os.environ) else os.environ

    def timeout(self) -> float | None:
        return checked_timeout(self.now().timeout)

    def aliases(self) -> dict[str, list[str] | None]:
        given = self.now().aliases
        if isinstance(given, Mapping):
            given = {name: self._rereadable(entry) for name, entry in given.items()}
        return checked_aliases({} if given is None else given)

    def redactions(self) -> Redactions:
        return self._rereadable(self.now().redactions)

    def clock(self) -> Clock | None:
        return self.clocks[-1] if self.clocks else None

    def set_clock(self, clock: Clock) -> None:
        self.clocks.append(clock)
        self.on_set_clock()

    def _rereadable(self, given: _Items) -> _Items | list[Any]:
        """Return items that can be read many times. An iterator, as from ``map``, gives them only once."""
        return self._iterators.setdefault(given, list(given)) if isinstance(given, Iterator) else given


# The keywords that wrappers pass on, spelled out for editors and type checkers.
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


class RunKeywords(ScribeKeywords, SpawnKeywords, total=False):
    """Those of ``Sandbox.run``."""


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


# What came of the fixed keywords


class Prompts(NamedTuple):
    """Lines to type, each once the program has printed the prompt."""

    prompt: str | re.Pattern[str]
    lines: list[str]
    needed: int  # The program may exit once it has had this many.


@dataclass(eq=False, repr=False)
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
    size: tuple[int, int] = USUAL_SIZE
    interactive: bool = False  # The test sends input while the program runs.
    prompts: Prompts | None = None
    readable: Sequence[str] = ()  # More folders that it must be able to read under isolation.
    is_reported: bool = True  # Otherwise the caller judges the result, and puts on record what it likes.
    internal: bool = False  # It is the kit's own, so stubs, aliases and the test's variables don't apply.
    force_color_off: bool = False  # The caller promises output without colour.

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


class OpenedSandbox(NamedTuple):
    """Where an open sandbox is, and whose it is."""

    title: str | None  # As the test gave it.
    is_shared: bool  # It was opened outside any one test, as in ``setUpClass``.
    plan: Plan  # The files that it started with.
    identity: TestIdentity
    paths: SandboxPaths
    lease: files.Lock  # Tells ``clean`` that the place is in use.
    project: str
    given_base: str  # As the test named it, perhaps through a link.
    start_folder: str  # The test's working directory at the opening.
    environ: EnvironWatch
    enforcement: Enforcement | None
    # Tells what a variable such as KEEP_TEST_REPOS said when first read. The test may clear its environment.
    keeps_passing: Callable[[str], bool]
    owner_pid: int

    @property
    def is_inherited(self) -> bool:
        """Whether this process is a fork of the one that opened the sandbox, and so must not end it."""
        return os.getpid() != self.owner_pid
