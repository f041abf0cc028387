"""The snapshots of one sandbox: what each is called, what is redacted in it, and whether it may be stored.

``Snapshots.check`` leads through all the steps of ``assertSnapshot``.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ..record.secrets import Secrets
from ..settings import variables
from ..settings.findings import Findings, Severity
from ..settings.identity import TestIdentity, runner
from ..settings.keywords import LiveSettings, OpenedSandbox
from ..settings.paths import Surroundings, locate
from ..system import clocks, conventions, slashed
from ..text.arguments import as_list
from ..text.display import one_line
from . import store
from .fileformat import Snapshot, Unreadable, following
from .names import Label, SnapshotNames
from .redact import Redaction, Redactor, Target, is_far_from_now
from .render import Fields, render
from .updates import EXPECTED_TO_FAIL, Updates

# Gives what else is part of a snapshot's name at the moment, such as a subtest's parameters.
Labels: TypeAlias = Callable[[], list[Label]]
_ONCE_MADE_IN_HOME = (".cache", ".config", ".local", ".local/share", ".local/state")


@dataclass(frozen=True)
class _Series:
    """The files of one test's snapshots."""

    test: TestIdentity
    labels: Labels
    names: SnapshotNames
    former_names: SnapshotNames  # As an earlier version spelled them.


class _Rules(NamedTuple):
    """Those rules for rendering in which a stored snapshot may differ from a new one."""

    more_paths: Mapping[str, str]  # The runner's own folders, with their placeholders.
    unless_used: list[str]  # Folders that are left out if they are empty.
    keeps_time: Callable[[str], bool] | None  # Picks the times that get no placeholder.


class Snapshots:
    """Gives each snapshot of one sandbox its file, and compares it."""

    def __init__(
        self,
        opened: OpenedSandbox,
        settings: LiveSettings,
        findings: Findings,
        secrets: Secrets,
        own_rules: list[Redaction],
        labels: Labels | None,
        surroundings: Callable[[], Surroundings],
    ) -> None:
        """Start a series. ``own_rules`` grows with each ``redact``. A ``with`` block has no ``labels``."""
        self._opened = opened
        self._settings = settings
        self._findings = findings
        self._own_rules = own_rules
        self._labels = labels
        self._surroundings = surroundings
        self._series: dict[str | None, _Series] = {}  # By the test's id. None is for outside any test.
        self._as_in_0_4: _Series | None = None
        self._redacted_labels: dict[str, str] = {}  # For one snapshot only, since the test may add rules.
        self.updates = Updates(findings, secrets, lambda: Redactor(patterns=settings.redactions()))

    def redactor(
        self,
        keep: Iterable[Target] = (),
        more_paths: Mapping[str, str] | None = None,
        keeps_time: Callable[[str], bool] | None = None,
    ) -> Redactor:
        settings = self._settings
        return Redactor(
            own=self._own_rules,
            paths={**(more_paths or {}), **self._surroundings().placeholders},
            patterns=settings.redactions(),
            keep=keep,
            instants={clock.instant for clock in settings.clocks if clock.ticking_since is None},
            keeps_time=keeps_time,
        )

    def redact_label(self, text: str) -> str:
        """Redact a part of the name of the snapshot that is being checked."""
        if text not in self._redacted_labels:
            self._redacted_labels[text] = self.redactor().redact(text)
        return self._redacted_labels[text]

    def mode(self) -> str:
        """Return the mode of ``SKYREACH_SNAPSHOTS`` that holds for this test.

        An expected failure writes nothing, not even a proposal that ``snapshots accept`` would take.
        """
        mode = variables.snapshot_mode()
        return "no" if runner.is_expected_to_fail() else mode

    def check(self, value: object, name: str | None, fields: Fields | None, keep: Iterable[Target]) -> None:
        mode = self.mode()
        series = self._running_series()
        if isinstance(value, os.PathLike):
            value = Path(locate(self._opened.paths, os.fspath(value)))
            if not os.path.isfile(value) and not os.path.isdir(value):
                raise self._findings.failure(f"there is no file or folder to snapshot at {str(value)!r}")
        keep = as_list(keep, "keep")  # It may be a generator, and the value may be rendered again.
        rules = self._rules_for_new()
        redactor = self.redactor(keep, rules.more_paths, rules.keeps_time)
        snapshot = Snapshot(*render(value, redactor, fields, rules.unless_used), series.names.test)
        if fields and isinstance(fields.get(""), str):
            self._findings.warn(
                "the selector '' in fields= replaces the whole value, so this snapshot checks nothing: "
                "name the keys whose values vary"
            )
        path = self._next_path(series, name, mode)
        stored = store.load(path)
        shared = path if self._as_in_0_4 is None else self._next_path(self._as_in_0_4, name, "no")
        if stored is None and isinstance(under_first_test := store.load(shared), Snapshot):
            stored = under_first_test

        def text_by(rules: _Rules, *, exact: bool = False) -> str:
            other = self.redactor(keep, rules.more_paths, rules.keeps_time)
            return render(value, other, fields, rules.unless_used, exact_line_ends=exact)[1]

        def as_stored(text: str, rules: _Rules) -> Snapshot:
            followed = following(stored, snapshot.kind, text, lambda: text_by(rules, exact=True))
            return replace(snapshot, text=followed)

        if isinstance(stored, Snapshot) and stored != snapshot:
            is_by_its_rules = any(
                its_rules != rules and as_stored(text_by(its_rules), its_rules) == stored
                for its_rules in self._possible_rules(stored, value, rules)
            )
            snapshot = stored if is_by_its_rules else as_stored(snapshot.text, rules)
        warning = ""
        if stored != snapshot:
            if refusal := self._refusal(path, stored, snapshot, redactor.results):
                self.fail(refusal, mode)
                return
            if not self._settings.clocks:
                warning = _todays_date(snapshot.text)
        failure = store.check(
            path,
            stored,
            snapshot,
            mode,
            rerun=series.test.rerun_command(),
            warning=warning,
            rewrite=lambda data: self.updates.write(str(path), data, redactor.placeholders_used),
        )
        if failure:
            self.fail(failure, mode)
        elif stored == snapshot and mode == "always" and not path.exists():
            os.renames(shared, path)
        elif warning:
            runner.announce(f"{one_line(path)} was written. {warning}")

    def fail(self, failure: str, mode: str) -> None:
        """Fail the test: now, or in the mode ``all`` when it ends."""
        if mode != "all":
            raise self._findings.failure(failure)
        self._findings.add(lambda: failure, Severity.FAILURE)

    def broken_path(self, text: str) -> str:
        """Return why this text holds a sandbox's path that redaction missed, or "" if it doesn't."""
        return _broken_path(text, self._surroundings())

    def _rules_for_new(self) -> _Rules:
        set_clocks = self._settings.clocks
        stands_still = bool(set_clocks) and all(clock.ticking_since is None for clock in set_clocks)
        made_in_home = [f"{self._opened.paths.home}/{folder}" for folder in conventions.HOME_FOLDERS]
        return _Rules(runner.placeholders(), made_in_home, is_far_from_now if stands_still else None)

    def _possible_rules(self, stored: Snapshot, value: object, rules: _Rules) -> list[_Rules]:
        """Return the rules by which a stored snapshot may have been written, as far as its text shows."""
        more_paths, unless_used, keeps_time = rules
        # Version 0.4 had no placeholder for these paths, so a suite may have its own, or a fixed folder.
        more_paths = {path: name for path, name in more_paths.items() if name in stored.text}
        if isinstance(value, Path):
            # Versions 0.2 to 0.4 made more folders, and left them out if empty. Those that it lists count.
            listed = {slashed.join(value, line.rstrip("/")) for line in stored.text.split("\n")}
            once_made = [f"{self._opened.paths.home}/{folder}" for folder in _ONCE_MADE_IN_HOME]
            unless_used = [folder for folder in (*unless_used, *once_made) if folder not in listed]
        if keeps_time is not None:
            # Which times are far from the real one changes from day to day, and version 0.4 kept none.
            found = Redactor(patterns=self._settings.redactions()).replacements(stored.text)
            keeps_time = {stored.text[each.start : each.end] for each in found}.__contains__
        # What looks like the work of a newer rule may come from the test's own keep= or redactions.
        without_newer = [_Rules({}, unless_used, None)] if more_paths or keeps_time else []
        return [_Rules(more_paths, unless_used, keeps_time), *without_newer]

    def _refusal(
        self,
        path: Path,
        stored: Snapshot | Unreadable | None,
        fresh: Snapshot,
        pieces: Iterable[str],
    ) -> str:
        """Return why this snapshot must not be written, not even for review, or "" if it may be."""
        # The text may have a secret indented or escaped, so its pieces are searched, and no diff is shown.
        searched = "\0".join(dict.fromkeys([fresh.text, path.name, *pieces]))
        if secret := self.updates.refusal_of_secrets(searched):
            return f"the snapshot {one_line(path)} is missing or different, and {secret}"
        if runner.is_expected_to_fail():
            return f"{store.describe(path, stored, fresh)}\n\n{EXPECTED_TO_FAIL}"
        return self.broken_path(fresh.text)

    def _next_path(self, series: _Series, name: str | None, mode: str) -> Path:
        """Return the next snapshot's file. One that version 0.1 or 0.2 named otherwise is still found."""
        self._redacted_labels.clear()
        labels = series.labels()
        given = [] if name in (None, "") else [str(name)]
        redact = self.redact_label
        path = series.names.next([*(redact(label.text) for label in labels if label.text), *given])
        former = series.former_names.next(
            [*(redact(label.former) for label in labels if label.former), *given]
        )
        is_only_former = former != path and not path.exists() and former.is_file()
        if is_only_former and isinstance(store.load(former), Snapshot):
            if mode == "always" and not self._findings.has_failure():
                return former.rename(path)
            return former
        return path

    def begin_test(self) -> None:
        """Number the next snapshots from the start, since a test begins while this sandbox is open."""
        self._series = {key: series for key, series in self._series.items() if key is None}

    def _running_series(self) -> _Series:
        """Return the series of the test that is running. Many tests may share a ``with`` block's sandbox."""
        opened = self._opened
        if self._labels is not None:
            return self._series_of(None, opened.identity, self._labels)
        test, title = runner.identify_test(), str(opened.title or "sandbox")
        # Version 0.4 named all of a block's snapshots for the first test that took one.
        self._as_in_0_4 = self._as_in_0_4 or self._begin_series(test or opened.identity, _block_labels(title))
        fixture = runner.shared_fixture()
        if test is None or fixture is not None:
            parts = [*(fixture or ()), title]
            return self._series_of(None, opened.identity, lambda: [Label(part, part) for part in parts])
        if opened.is_shared and not opened.title:  # The test may have a block of its own too.
            title = opened.identity.function.strip("<>")
        return self._series_of(test.test_id, test, _block_labels(title))

    def _series_of(self, key: str | None, test: TestIdentity, labels: Labels) -> _Series:
        if key not in self._series:
            self._series[key] = self._begin_series(test, labels)
        return self._series[key]

    def _begin_series(self, test: TestIdentity, labels: Labels) -> _Series:
        if test.file is None:
            raise RuntimeError("snapshots are stored beside the test's file, and this class isn't in a file")
        parts = _name_parts(test)
        former_names = SnapshotNames(test.file, parts, former=True)
        return _Series(test, labels, SnapshotNames(test.file, parts), former_names)


def _block_labels(title: str) -> Labels:
    """Return the labels of a ``with Sandbox()`` block: pytest's parameters, if any, and the title."""
    ids, numbered_ids = runner.parameters()
    # Version 0.2 stored a snapshot for each repetition.
    labels = [Label(ids, former=numbered_ids), Label(title, former=title)]
    return lambda: labels


def _name_parts(test: TestIdentity) -> list[tuple[str, Iterable[str]]]:
    """Return the names of the class, if any, and the function, each with the names of its siblings."""
    members = test.namespace
    kind = test.kind
    if kind is None:
        return [(test.function, [name for name, member in members.items() if callable(member)])]
    # `import notes` beside `class Notes` must not rename its snapshots.
    classes = [name for name, member in members.items() if isinstance(member, type)]
    # Classes from one factory all have the same __name__.
    class_name = next(
        (name for name in (kind.__name__, *classes) if members.get(name) is kind), kind.__name__
    )
    return [(class_name, classes), (test.function, dir(kind))]


# What would make a new snapshot fail on a later run: a piece of a path, or today's date.

# A line break, also as JSON spells it, with the indent or the box's border around it.
_WRAP = r"(?:[^\w\n]{0,1000}(?:\n|\\n)\W{0,1000})"
_BROKEN = (
    "this can't be stored, because it holds a piece of the sandbox's path, which is new in each run. "
    "The program probably wrapped or cut the path: give it more room, with size=(1000, 24) or COLUMNS, "
    "or have it print a relative path"
)
_BESIDE = (
    "this can't be stored, because it holds a path that is new in each run: {path} has a name added to its "
    "end, and so lies beside that folder of the sandbox, not in it. Put a / after the folder, as in "
    '"$TMPDIR"/b in place of "$TMPDIR"-b'
)


def _broken_path(text: str, surroundings: Surroundings) -> str:
    """Return why the text can't be stored, or nothing. Redaction misses a path that was wrapped or cut."""
    squeezed = _squeezed(text)
    found = [name for name in surroundings.unique_names if _has_piece(text, squeezed, name)]
    for path in sorted(surroundings.placeholders, key=len, reverse=True):
        # Redaction has put a placeholder for the project at the start of a path that it otherwise missed.
        for ending in (path[path.index(name) :] for name in found if name in path):
            if extended := re.search(re.escape(ending) + r"\.?[\w-][\w.-]*", text):
                return _BESIDE.format(path=one_line(f".../{extended[0]}"))
    return _BROKEN if found or any(_is_folded(text, path) for path in surroundings.placeholders) else ""


def _squeezed(text: str) -> str:
    """Keep only letters and digits, so that line breaks and borders can't hide a name."""
    return re.sub(r"\\n|[\W_]+", "", text)


def _has_piece(text: str, squeezed: str, name: str) -> bool:
    """Tell whether the text holds the end of a sandbox's name, even if it was wrapped or cut."""
    if _squeezed(name)[-9:] in squeezed:
        return True
    # A path that was cut may keep only the end of the title, the hyphen, and the first digits of the time.
    # Without the hyphen, that is ordinary text such as `port: 1798`.
    joint = name[-17:-9]
    return _squeezed(joint) in squeezed and bool(re.search(f"{_WRAP}?".join(map(re.escape, joint)), text))


def _is_folded(text: str, path: str) -> bool:
    """Tell whether the text holds the path broken at a space, as YAML breaks a long value.

    The sandbox's own name is then whole and has been redacted, so ``_has_piece`` can't find it.
    """
    for space in re.finditer(" +", path):
        start = path[: space.start()]
        word = re.split("[ /]", path[space.end() :])[0]
        if start in text and re.search(re.escape(start) + _WRAP + re.escape(word), text):
            return True
    return False


def _todays_date(text: str) -> str:
    """Return a warning if the text holds today's date, in UTC (as for commands) or in the local zone."""
    now = datetime.fromtimestamp(clocks.wall_ns() / 10**9, timezone.utc)
    if str(now.year) not in text:
        return ""
    for day in sorted({now.date(), now.astimezone().date()}):
        month = f"(?:0?{day.month}|{day:%b}[a-z]*)"
        number = f"0?{day.day}"
        spellings = (
            f"{day:%Y%m%d}",
            f"{day.year}[-/.]{month}[-/.]{number}",
            f"{number}[-/. ]{month}[-/. ]{day.year}",
            f"{month}[-/ ] ?{number},?(?: [0-9:]{{8}}(?: [A-Z]+)?)?[-/ ]{day.year}",
        )
        if match := re.search(rf"(?<![0-9])(?:{'|'.join(spellings)})(?![0-9])", text):
            return (
                f"It holds today's date, {match[0]}, so it may fail tomorrow: fix the date with set_clock()."
            )
    return ""
