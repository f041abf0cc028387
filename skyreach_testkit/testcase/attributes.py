"""The class attributes of the mixin, and the one path by which they reach its sandbox."""

from __future__ import annotations

import unittest
from collections.abc import Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from .. import skyreach
from ..context.findings import Findings
from ..context.identity import TestIdentity
from ..context.settings import Redactions, Settings
from ..context.variables import KEEP_VARIABLE
from ..files.layout import Layout
from ..isolation.policy import DEFAULT_ISOLATION, Isolation
from ..launch.aliases import Aliases
from ..launch.environment import Overrides
from ..sandbox import Sandbox
from ..snapshots.patterns import DEFAULT_REDACTIONS
from ..text.arguments import StrPath

__unittest = __tracebackhide__ = True

if TYPE_CHECKING:
    _Base = unittest.TestCase
else:
    _Base = object

# The attributes that are used only when the sandbox is made, each with its keyword.
_READ_IN_SETUP = {
    "layout": "layout",
    "init_git": "init_git",
    "project_root": "project_root",
    "repo_base": "base",
    "isolation": "isolation",
}


class Attributes(_Base):
    """The part of the mixin that holds its settings. ``SandboxMixin`` describes them."""

    layout: Layout = skyreach.SKYREACH_LAYOUT
    init_git: bool = False
    project_root: StrPath | None = None
    repo_base: StrPath | None = None
    isolation: Isolation | None = DEFAULT_ISOLATION

    command_entry: Sequence[StrPath] = ()
    scribe_entry: Sequence[StrPath] = skyreach.SCRIBE_ENTRY
    weave_entry: Sequence[StrPath] = skyreach.WEAVE_ENTRY
    command_env: Overrides = MappingProxyType({})
    command_aliases: Aliases = MappingProxyType({})
    command_timeout: float | None = 60
    redactions: Redactions = DEFAULT_REDACTIONS
    transcript_shell: StrPath = "/bin/sh"
    transcript_indent: int = 2
    transcript_languages: Sequence[str] = ("console",)
    strict_sandbox: bool = False
    keep_on_fail_env: str = KEEP_VARIABLE

    if TYPE_CHECKING:

        @property
        def sandbox(self) -> Sandbox: ...


def setup_values(case: Attributes) -> dict[str, Any]:
    return {name: getattr(case, name) for name in _READ_IN_SETUP}


def new_sandbox(values: dict[str, Any]) -> Sandbox:
    return Sandbox(**{_READ_IN_SETUP[name]: value for name, value in values.items()})


def current_settings(case: Attributes) -> Settings:
    return Settings(
        entry=(),  # The mixin has three entries, and each of its methods passes its own.
        env=case.command_env,
        aliases=case.command_aliases,
        timeout=case.command_timeout,
        redactions=case.redactions,
        keep_on_fail_env=case.keep_on_fail_env,
        strict=case.strict_sandbox,
        failure_type=case.failureException,
    )


def too_late(name: str, value: object, used: object) -> str:
    """The warning for an attribute that now has this value, if the sandbox was made with another."""
    if value is used or (type(value) is type(used) and value == used):
        return ""
    return (
        f"{name} was set after the sandbox had been made, so it has no effect: "
        "set it in the class, or in setUp before super().setUp()"
    )


def warn(case: Attributes, message: str) -> None:
    """This works before the test has a sandbox, too."""
    Findings(TestIdentity.of_case(case), lambda: current_settings(case)).warn(message)
