"""What a test asks of isolation."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ..text.arguments import StrPath, as_words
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
    """What a sandbox's commands may touch. It guards against accidents, not hostile code.

    In each list of paths, ``~`` is your real home, and a relative path is in the project.

    :param allow_write: More places where commands may write, besides the repo, the sandbox's home and temp
        folder, the compile caches, pytest's temporary folders and the usual devices. Each must exist before
        the first command. One that contains the base opens other sandboxes and builds too.
    :param deny_read: Places that commands can't read, and whose sockets they can't connect to. It replaces
        ``DEFAULT_DENY_READ``, which holds ``~/.ssh`` and the like. ``["/"]`` leaves only the exceptions.
        ``/run/user/UID`` and the credentials of cargo and mise are denied whatever this list says. To open
        one, name it in ``allow_read``.
    :param allow_read: Exceptions to ``deny_read``. The longer path decides, and a path in both lists is
        readable. The system's folders, the project, the sandbox, the interpreter and the tools on ``PATH``
        are always exceptions.
    :param allow_tcp: ``False`` refuses TCP connections and listening, on loopback too.
    :param allow_signals: ``True`` lets commands signal processes outside their sandbox, the test's own among
        them. Before Linux 6.12 they always can.
    :param required: ``True`` makes it a ``RuntimeError`` if the policy can't be enforced in full, and keeps
        it on under ``SKYREACH_ISOLATION=off``. Otherwise the kit says once what is missing, and goes on.
        A kernel that can't stop signals or close sockets is no error.
    :raises TypeError: If a single path is given in place of a list.
    """

    allow_write: tuple[str, ...]
    deny_read: tuple[str, ...]
    allow_read: tuple[str, ...]
    allow_tcp: bool
    allow_signals: bool
    required: bool

    def __init__(
        self,
        *,
        allow_write: Iterable[StrPath] = (),
        deny_read: Iterable[StrPath] = DEFAULT_DENY_READ,
        allow_read: Iterable[StrPath] = (),
        allow_tcp: bool = True,
        allow_signals: bool = False,
        required: bool = False,
    ) -> None:
        # A frozen dataclass refuses plain assignment.
        vars(self).update(
            allow_write=tuple(as_words(allow_write, "allow_write")),
            deny_read=tuple(as_words(deny_read, "deny_read")),
            allow_read=tuple(as_words(allow_read, "allow_read")),
            allow_tcp=allow_tcp,
            allow_signals=allow_signals,
            required=required,
        )


DEFAULT_ISOLATION = Isolation()


class Enforcement(NamedTuple):
    """A policy that is switched on, and what to do about a part that can't be enforced."""

    policy: Isolation
    required: bool
    announce: Callable[..., None]  # Says something although the test may pass.
    runners_folder: Callable[[], str | None]  # Where the test runner keeps temporary files, once it has any.

    def writable_places(self) -> list[str]:
        """Return the places outside the sandbox where every command may write."""
        return [*self.policy.allow_write, *filter(None, [self.runners_folder()])]

    def report_unenforceable(self, reason: str, cure: str = "Use a kernel that can enforce it") -> None:
        if self.required:
            raise RuntimeError(
                f"isolation is required, but on this machine {reason}. {cure}, "
                "or drop required=True and SKYREACH_ISOLATION=required"
            )
        if reason not in _announced:
            _announced.add(reason)
            # A warning would fail under -W error, and `unittest -b` swallows sys.stderr.
            self.announce(
                f"skyreach_testkit: {reason}. SKYREACH_ISOLATION=off silences this.", sys.__stderr__
            )


def enforcement(
    policy: Isolation | None,
    mode: str,
    announce: Callable[..., None],
    runners_folder: Callable[[], str | None],
) -> Enforcement | None:
    """Combine a policy with the mode of SKYREACH_ISOLATION. Return None if commands will run free."""
    if policy is not None and not isinstance(policy, Isolation):
        raise TypeError(f"isolation must be an Isolation(...), or None to turn it off, not {policy!r}")
    if policy is None or (mode == "off" and not policy.required):
        return None
    decided = Enforcement(policy, policy.required or mode == "required", announce, runners_folder)
    for reason in landlock.shortfalls(refuse_tcp=not policy.allow_tcp):
        decided.report_unenforceable(reason)
    return decided if landlock.usable_abi() else None
