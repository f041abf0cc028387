"""Turns the mixin's attributes into its sandbox's settings, and warns of one that is set too late."""

import inspect
from collections.abc import Mapping
from typing import Any

from ..context.findings import Findings
from ..context.identity import TestIdentity
from ..context.settings import Settings
from ..sandbox import Sandbox

__unittest = __tracebackhide__ = True
# The attributes that are used only when the sandbox is made, each with its keyword.
_READ_IN_SETUP = {
    "layout": "layout",
    "init_git": "init_git",
    "project_root": "project_root",
    "repo_base": "base",
    "isolation": "isolation",
}


def setup_values(case: Any) -> dict[str, Any]:
    return {name: getattr(case, name) for name in _READ_IN_SETUP}


def new_sandbox(values: dict[str, Any]) -> Sandbox:
    return Sandbox(**{_READ_IN_SETUP[name]: value for name, value in values.items()})


def current_settings(case: Any) -> Settings:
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


def warn(case: Any, message: str) -> None:
    """Warn of a mistake in this test, whether or not it has a sandbox yet."""
    Findings(TestIdentity.of_case(case), lambda: current_settings(case)).warn(message)


def warn_if_too_late(case: Any, name: str, value: object, used: Mapping[str, object]) -> None:
    """Warn if the test has just set an attribute that was read already. ``used`` has those values."""
    if name == "transcript_files":
        warn(case, "transcript_files adds tests only if it is set in the class's body")
    elif name in used and (warning := _too_late(name, value, used[name])):
        warn(case, warning)


def late_changes_to_the_class(case: Any, used: Mapping[str, object]) -> str:
    """Return the warning for attributes that were changed on the class, which ``__setattr__`` can't see."""
    warnings = [
        _too_late(name, getattr(case, name), value)
        for name, value in used.items()
        if name not in vars(case) and not hasattr(inspect.getattr_static(case, name), "__get__")
    ]
    return "\n".join(filter(None, warnings))


def _too_late(name: str, value: object, used: object) -> str:
    """Return the warning for an attribute that now has this value, if the sandbox was made with another."""
    if value is used or (type(value) is type(used) and value == used):
        return ""
    return (
        f"{name} was set after the sandbox had been made, so it has no effect: "
        "set it in the class, or in setUp before super().setUp()"
    )


def read_transcript_files(cls: type, mixin: type) -> None:
    """Give a new subclass of the mixin a test for each of its ``transcript_files``."""
    owner = next(kind for kind in cls.__mro__ if "transcript_files" in vars(kind))
    # A base that came through here has its tests already, and they are inherited like any other.
    if owner is cls or not issubclass(owner, mixin):
        from .transcript_tests import add_transcript_tests  # Only now, so that other suites don't pay for it.

        add_transcript_tests(cls, owner)
