"""One sandbox from allocation to its end, when it is kept or removed."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Mapping
from typing import TYPE_CHECKING

from ..files.layout import Plan
from ..files.nodes import write_entries
from ..isolation.policy import Enforcement
from ..record.journal import Journal
from ..storage import base
from ..storage.removal import remove
from ..text.display import KIT_COMMAND, first_few, indented, one_line, quote
from . import git_seed
from .origin import Origin
from .workshop import Workshop

if TYPE_CHECKING:
    from ..stubs.stub import Stub

_DEEPEST_KIT_PATH = len(".kit/clock/sitecustomize.py")


class Lifetime:
    def __init__(
        self,
        origin: Origin,
        *,
        base_folder: str,
        suite: str,
        title: str,
        plan: Plan,
        init_git: bool,
        project: str,
        enforcement: Enforcement | None,
    ) -> None:
        self.is_open = True
        self._owner = os.getpid()
        self._origin, self._plan, self._project, self._enforcement = origin, plan, project, enforcement
        self._start_folder = _working_directory() or project
        self._given_base = base_folder
        self._lock = threading.RLock()
        self._journal: Journal | None = None
        self._workshop: Workshop | None = None
        deepest = max(
            _DEEPEST_KIT_PATH,
            len("/") + plan.deepest_in_repo,
            len(".kit/home/") + plan.deepest_in_home,
            git_seed.DEEPEST_PATH if init_git else 0,
        )
        self.place, self._lease = base.allocate(base_folder, suite, title, deepest)
        try:
            write_entries(self.place.repo, plan.repo)
            if plan.home:
                write_entries(self.home(), plan.home)
            if init_git:
                git_seed.seed_repository(self.place.repo, plan)
        except BaseException:
            remove(self.place)
            self._lease.release()
            raise

    def home(self) -> str:
        with self._lock:
            if self.is_open and not os.path.lexists(self.place.home):
                os.mkdir(self.place.home, 0o700)
        return self.place.home

    @property
    def is_inherited(self) -> bool:
        """A forked child has a copy of this object, but not its threads, and must not end what it names."""
        return os.getpid() != self._owner

    def check_open(self) -> None:
        if not self.is_open:
            raise RuntimeError("this sandbox has ended: use it inside its test or its `with` block")

    def workshop(self) -> Workshop:
        if self.is_inherited:
            raise RuntimeError("this sandbox belongs to the process that made it: make another after a fork")
        with self._lock:
            self.check_open()
            if self._workshop is None:
                self._workshop = Workshop(
                    self.place, self._project, self._start_folder, self._enforcement, self.journal()
                )
            return self._workshop

    def stub(self, name: str, timeout: float | None) -> Stub:
        from ..stubs.server import StubServer

        with self._lock:
            workshop = self.workshop()
            workshop.stubs = workshop.stubs or StubServer(workshop.context, timeout)
            return workshop.stubs.stub(name)

    def take_stub_problems(self) -> str:
        stubs = self._workshop and self._workshop.stubs
        return stubs.take_problems() if stubs and not self.is_inherited else ""

    def placeholders(self) -> dict[str, str]:
        """Each path by which a program may know this sandbox, and what a snapshot shows for it."""
        place = self.place
        folders = {
            self._project: "[PROJECT]",
            place.repo: "[REPO]",
            place.companion: "[REPO].kit",
            place.home: "[HOME]",
            place.tmp: "[TMP]",
        }
        names = {place.name: "[REPO_NAME]", os.path.basename(place.companion): "[REPO_NAME].kit"}
        for folder, placeholder in folders.items():
            given = self._given_base + folder.removeprefix(place.base) if folder != self._project else folder
            names.update(dict.fromkeys((folder, given, os.path.realpath(folder)), placeholder))
        names[os.path.relpath(place.repo, self._project)] = "[REPO]"
        if self._workshop is not None:
            names[self._workshop.context.tmp] = "[TMP]"
        names.pop("/", None)
        return names

    def journal(self) -> Journal:
        with self._lock:
            if self._journal is None:
                origin = self._origin
                header = {
                    "test": origin.test_id,
                    "rerun": {
                        "args": origin.rerun,
                        "cwd": self._start_folder,
                        "import_root": origin.import_root,
                    },
                    "project": self._project,
                    "repo": self.place.repo,
                    "isolated": self._enforcement is not None,
                    "layout": self._plan.fingerprints,
                }
                self._journal = Journal(self.place, self._project, header)
            return self._journal

    def wind_down(self) -> None:
        """Stop all use of the folders."""
        _leave(self.place.repo, self._start_folder)
        with self._lock:
            was_open, self.is_open = self.is_open, False
        if was_open and self._workshop is not None:
            self._workshop.close()

    def keep(self, outcome: str, failure: str, overrides: Mapping[str, str | None]) -> str:
        """Write the outcome into the record, and return the report. This may be called again."""
        journal = self.journal()
        advice = (
            self._workshop.confinement.advice() if self._workshop and journal.saw_permission_error else ""
        )
        journal.conclude(outcome, failure, overrides, advice=advice or None, ended=not self.is_open)
        if not failure:
            return self._whereabouts()
        transcript = journal.transcript(failure)
        parts = (transcript and f"Commands:\n\n{transcript}", advice, journal.trouble, self._whereabouts())
        return "\n\n".join(filter(None, parts))

    def _whereabouts(self) -> str:
        repo = self.place.repo
        return f"Sandbox preserved at {one_line(repo)}/\nLook inside: {KIT_COMMAND} shell {quote(repo)}"

    def remove(self) -> str:
        """Return a report if anything stayed."""
        problems = remove(self.place)
        if not problems:
            return ""
        return f"Sandbox not removed:\n{indented(map(one_line, first_few(problems)))}\n{self._whereabouts()}"

    def release(self) -> None:
        if self._journal is not None:
            self._journal.close()
        self._lease.release()
        # A test runner may hold on to the test, and so to this, until the whole suite ends.
        self._journal = self._workshop = None


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None


def _leave(repo: str, start_folder: str) -> None:
    """A test that changed into its sandbox would leave the next test there, or nowhere."""
    if f"/{os.path.basename(repo)}" in (_working_directory() or ""):
        with contextlib.suppress(OSError):
            os.chdir(start_folder)
