"""What ``SKYREACH_SNAPSHOTS=always`` writes for one test, and what it must not."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..context.findings import Findings
from ..record.secrets import Secrets, stand_ins
from ..system.runners import announce
from ..text.display import first_few, one_line
from .redact import Redactor
from .rewriting import Changed, Protected, content, remove_if_unchanged, update_file

__unittest = __tracebackhide__ = True

EXPECTED_TO_FAIL = (
    "Nothing was written, because the test is marked as an expected failure, so its output is taken to be "
    "wrong. To store this output, remove the mark first."
)


@dataclass
class _Change:
    """One file that this test has updated."""

    before: bytes | None  # None if the update made the file.
    after: bytes


class Updates:
    """Writes one test's snapshots and transcripts, and takes that back if it fails on a stub's call."""

    def __init__(
        self, findings: Findings, secrets: Secrets, general_redactor: Callable[[], Redactor]
    ) -> None:
        """Start with no updates. ``general_redactor`` makes a redactor of the ``redactions`` setting."""
        self._findings = findings
        self._secrets = secrets
        self._general_redactor = general_redactor
        self._changes: dict[str, _Change] = {}

    def secret_hider(self) -> Callable[[str], str]:
        """Return a function that hides, in a redacted text, the secrets that must not be stored."""
        self._secrets.notice(os.environ)
        return self._secrets.hider_after(self._general_redactor().masked_key)

    def write(
        self, path: str, data: bytes, placeholders: Iterable[str], based_on: bytes | None = None
    ) -> str:
        """Update the file and say so. Return why that was refused, or nothing.

        ``based_on`` is the content that ``data`` was made from, if it keeps a part of that.
        """
        if self._findings.has_failure():
            return "Nothing was written, because the test fails on a call to a stub: mend that first."
        before = content(path) if based_on is None else based_on
        os.makedirs(os.path.dirname(path), exist_ok=True)
        try:
            update_file(path, data, based_on=based_on)
        except Protected as refusal:
            return str(refusal)
        earlier = self._changes.get(path)
        # If someone else wrote between this test's two updates, taking back both would undo their work.
        if earlier is not None and earlier.after == before:
            before = earlier.before
        self._changes[path] = _Change(before, data)
        names = ", ".join(map(one_line, first_few(sorted(placeholders))))
        announce(f"Updated {one_line(path)}. Placeholders written: {names or 'none'}")
        return ""

    def take_back(self) -> str:
        """Undo this test's updates, and return a line about each."""
        changes = self._changes
        self._changes = {}
        return "\n".join(_undo(path, change) for path, change in changes.items())


def refusal_of_secrets(text: str, hidden: str) -> str:
    """Return why a text must not be stored, or "" if it may be. ``hidden`` is it without its secrets."""
    if hidden == text:
        return ""
    found = [mark for mark in stand_ins(hidden) if hidden.count(mark) > text.count(mark)]
    names = ", ".join(mark.strip("[$]") for mark in found) or "a variable"
    return (
        f"this can't be stored, because it holds a secret from the inherited value of {names}. "
        "Give the command a made-up value with command_env or env=, or hide it with redact()"
    )


def _undo(path: str, change: _Change) -> str:
    name = one_line(path)
    try:
        if change.before is None:
            remove_if_unchanged(path, based_on=change.after)
        else:
            update_file(path, change.before, based_on=change.after)
    except Changed:
        return f"{name} has changed since this test updated it, so it is left as it is."
    except (OSError, ValueError, Protected) as error:
        return f"The update of {name} could not be taken back: {error}"
    return f"The update of {name} was taken back, because the test fails."
