"""The isolation policy, and how much of it this machine can enforce."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from .. import settings
from ..text.arguments import StrPath, as_words
from ..text.display import announce
from . import landlock

DEFAULT_DENY_READ = (
    "~/.ssh",
    "~/.aws",
    "~/.gnupg",
    "~/.config",
    "~/.local",
    "~/.password-store",
    "~/.kube",
    "~/.netrc",
)

_announced: set[str] = set()


@dataclass(frozen=True, init=False)
class Isolation:
    """What commands may touch. ``~`` is the real home, and a relative path is in the project."""

    allow_write: tuple[str, ...]
    deny_read: tuple[str, ...]
    allow_read: tuple[str, ...]
    allow_tcp: bool
    required: bool

    def __init__(
        self,
        *,
        allow_write: Iterable[StrPath] = (),
        deny_read: Iterable[StrPath] = DEFAULT_DENY_READ,
        allow_read: Iterable[StrPath] = (),
        allow_tcp: bool = True,
        required: bool = False,
    ) -> None:
        paths = {"allow_write": allow_write, "deny_read": deny_read, "allow_read": allow_read}
        vars(self).update({name: tuple(as_words(given, name)) for name, given in paths.items()})
        vars(self).update(allow_tcp=allow_tcp, required=required)


DEFAULT_ISOLATION = Isolation()


def usable_abi() -> int:
    abi, _ = landlock.probe()
    return abi if abi >= 2 else 0


def shortfalls(*, refuse_tcp: bool) -> list[str]:
    """The parts of a policy that this machine can't enforce."""
    abi, why = landlock.probe()
    if abi == 1:
        why = "Landlock ABI 1 would break renames across folders; Linux 5.19 is needed"
    if why:
        return [f"commands run without isolation ({why})"]
    missing = []
    if abi < 3:
        missing.append("truncating a file is not stopped (that needs Landlock ABI 3, Linux 6.2)")
    if abi < 4 and refuse_tcp:
        missing.append("allow_tcp=False is not enforced (that needs Landlock ABI 4, Linux 6.7)")
    return missing


@dataclass(frozen=True)
class Enforcement:
    """A policy that is switched on, and what to do about a part that can't be enforced."""

    policy: Isolation
    required: bool

    def fall_short(self, reason: str) -> None:
        if self.required:
            raise RuntimeError(
                f"isolation is required, but on this machine {reason}. Use a kernel that can enforce it, "
                "or drop required=True and SKYREACH_ISOLATION=required"
            )
        if reason not in _announced:
            _announced.add(reason)
            # A warning would fail under -W error, and `unittest -b` swallows sys.stderr.
            announce(f"skyreach_testkit: {reason}. SKYREACH_ISOLATION=off silences this.", sys.__stderr__)


def enforcement(policy: Isolation | None) -> Enforcement | None:
    """Combine a policy with SKYREACH_ISOLATION and the kernel. None means that commands run free."""
    mode = settings.isolation_mode()
    if policy is not None and not isinstance(policy, Isolation):
        raise TypeError(f"isolation must be an Isolation(...), or None to turn it off, not {policy!r}")
    if policy is None or (mode == "off" and not policy.required):
        return None
    decided = Enforcement(policy, required=policy.required or mode == "required")
    for reason in shortfalls(refuse_tcp=not policy.allow_tcp):
        decided.fall_short(reason)
    return decided if usable_abi() else None
