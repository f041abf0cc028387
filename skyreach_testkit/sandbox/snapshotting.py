"""The snapshots of one sandbox: what they are called, and what is redacted in them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from .. import settings
from ..snapshots import store
from ..snapshots.fileformat import Snapshot
from ..snapshots.names import Label, Names
from ..snapshots.redact import Redactor, Rule, Target
from ..snapshots.render import render
from ..snapshots.stability import broken_path, todays_date
from ..system import runners
from ..text.display import one_line
from .origin import Origin
from .paths import locate

if TYPE_CHECKING:
    from .session import Session

__unittest = __tracebackhide__ = True

Redactions: TypeAlias = Sequence[tuple[str | re.Pattern[str], str]]


class Snapshots:
    """Gives each snapshot of one sandbox its file, and compares it."""

    def __init__(self, session: Session) -> None:
        self.own_rules: list[Rule] = []
        # A runner that opened the sandbox for one test sets this. It gives what else is part of a name
        # at the moment, such as a subtest's parameters.
        self.labels: Callable[[], list[Label]] | None = None
        self._session = session
        self._series: tuple[Origin, list[Names]] | None = None

    def redactor(self, keep: Iterable[Target] = ()) -> Redactor:
        session = self._session
        return Redactor(
            own=self.own_rules,
            paths=session.placeholders(),
            patterns=session.options.redactions,
            keep=keep,
            instants={clock.instant for clock in session.clocks if clock.ticking_since is None},
        )

    def check(
        self, value: object, name: str | None, fields: Mapping[str, str] | None, keep: Iterable[Target]
    ) -> None:
        mode, session = settings.snapshot_mode(), self._session
        test, names = self._series = self._series or self._begin_series()
        if isinstance(value, os.PathLike):
            value = Path(locate(session.place, os.fspath(value)))
            if not os.path.isfile(value) and not os.path.isdir(value):
                raise session.failure_type(f"there is no file or folder to snapshot at {str(value)!r}")
        snapshot = Snapshot(*render(value, self.redactor(keep), fields, session.made_in_home), names[0].test)
        labels, given = (self.labels or list)(), [] if name in (None, "") else [str(name)]
        path, old_path = (
            each.next([*(self.redactor().redact(label[at]) for label in labels if label[at]), *given])
            for at, each in enumerate(names)
        )
        if old_path != path and not path.exists() and isinstance(store.load(old_path), Snapshot):
            path = old_path.rename(path) if mode == "always" else old_path
        stored = store.load(path)
        if isinstance(stored, Snapshot) and isinstance(value, Path) and stored != snapshot:
            # Version 0.1 didn't make these folders, so its snapshots list those that the program made.
            listed = [os.path.join(value, line.rstrip("/")) for line in stored.text.split("\n")]
            unlisted = [folder for folder in session.made_in_home if folder not in listed]
            snapshot = Snapshot(*render(value, self.redactor(keep), fields, unlisted), snapshot.test)
        is_new = stored != snapshot
        failure = self.broken_path(snapshot.text) if is_new else ""
        warning = todays_date(snapshot.text) if is_new and not session.clocks else ""
        failure = failure or store.check(path, stored, snapshot, mode, test.rerun_command(), warning)
        if warning and not failure:
            runners.announce(f"{one_line(path)} was written. {warning}")
        if failure:
            self.fail(failure, mode)

    def fail(self, failure: str, mode: str) -> None:
        """Now, or in the mode ``all`` at the test's end."""
        if mode != "all":
            raise self._session.failure_type(failure)
        self._session.deferred_failures.append(failure)

    def broken_path(self, text: str) -> str:
        """Why this redacted text can't be stored, or nothing."""
        place, builds = self._session.place, self._session.builds.all
        return broken_path(text, [place.name, place.short_name, *(build.place.name for build in builds)])

    def _begin_series(self) -> tuple[Origin, list[Names]]:
        test = self._session.origin
        if self.labels is None:
            # A helper may make such a sandbox for many tests, and one test may make several.
            test = Origin.of_running_test() or test
            _, _, ids = runners.node_parts(runners.running_node())
            labels = [*ids, self._session.options.title or "sandbox"]
            self.labels = lambda: [Label(str(text), str(text)) for text in labels]
        if test.file is None:
            raise RuntimeError("snapshots are stored beside the test's file, and this class isn't in a file")
        return test, [Names(test.file, _name_parts(test)) for _ in Label._fields]


def _name_parts(test: Origin) -> list[tuple[str, Iterable[str]]]:
    """The names of the class, if any, and of the function, each with the names that stand beside it."""
    members, kind = test.namespace, test.kind
    if kind is None:
        return [(test.function, [name for name, member in members.items() if callable(member)])]
    # `import notes` beside `class Notes` must not rename its snapshots.
    classes = [name for name, member in members.items() if isinstance(member, type)]
    # Classes from one factory all have the same __name__.
    names = [name for name in (kind.__name__, *classes) if members.get(name) is kind]
    return [([*names, kind.__name__][0], classes), (test.function, dir(kind))]
