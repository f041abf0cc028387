"""What a test asks of isolation."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass

from ..system.runners import announce
from ..text.arguments import StrPath, as_words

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


@dataclass(frozen=True)
class Enforcement:
    """A policy that is switched on, and what to do about a part that can't be enforced."""

    policy: Isolation
    required: bool

    def report_unenforceable(self, reason: str) -> None:
        if self.required:
            raise RuntimeError(
                f"isolation is required, but on this machine {reason}. Use a kernel that can enforce it, "
                "or drop required=True and SKYREACH_ISOLATION=required"
            )
        if reason not in _announced:
            _announced.add(reason)
            # A warning would fail under -W error, and `unittest -b` swallows sys.stderr.
            announce(f"skyreach_testkit: {reason}. SKYREACH_ISOLATION=off silences this.", sys.__stderr__)
