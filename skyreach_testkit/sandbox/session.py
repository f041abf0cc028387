"""One sandbox from allocation to its end. Every way of getting a sandbox goes through here."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from .. import settings
from ..files.layout import Layout
from ..files.nodes import Node, write_nodes
from ..isolation.confinement import confine, enforcement
from ..isolation.policy import Isolation
from ..launch.caches import Caches
from ..launch.clock import Clock
from ..launch.context import Context, Launch
from ..launch.environment import Overrides, checked_overrides
from ..process.runner import Runner
from ..process.streams import Wiring
from ..record.journal import Journal
from ..record.secrets import Secrets
from ..snapshots.names import Label
from ..storage import base
from ..storage.place import Place
from ..storage.removal import remove, remove_short_paths
from ..system import umask
from ..system.fakes import refuse_fakes
from ..system.runners import announce
from ..system.signals import ctrl_c_put_off
from ..text.arguments import StrPath, as_word, as_words
from ..text.display import KIT_COMMAND, first_few, indented, one_line
from . import git_seed, live, paths, reporting
from .builds import UsedBuilds
from .origin import Origin
from .snapshotting import Redactions, Snapshots

if TYPE_CHECKING:
    from ..stubs.server import StubServer
    from ..stubs.stub import Stub
    from .sandbox import Sandbox

__unittest = True

_DEEPEST_KIT_PATH = 27  # The kit's own files in the companion, with room for a stub's name.


@dataclass
class Options:
    """The keywords of ``Sandbox``."""

    title: str | None
    suite: str | None
    layout: Layout
    init_git: bool
    keep_on_fail_env: str
    project_root: StrPath | None
    env: dict[str, StrPath | None]
    timeout: float | None
    isolation: Isolation | None
    entry: Iterable[StrPath]
    redactions: Redactions
    aliases: dict[str, list[str]]
    base: str | None


class Session:
    """All the state of one sandbox: ``open`` it, run commands in it, and ``close`` it."""

    def __init__(self, options: Options, origin: Origin, face: Sandbox) -> None:
        self.options, self.origin, self._face = options, origin, face
        self.failure_type: type[BaseException] = AssertionError  # What its checks raise.
        self.deferred_failures: list[str] = []
        self.made_in_home: list[str] = []  # The folders that the kit, and not the test, put there.
        self.written: dict[str, Node] = {}  # By ``sandbox.write``.
        self.clocks: list[Clock] = []
        self.snapshots, self.builds = Snapshots(self), UsedBuilds(self)
        self.is_open = False
        self.keep_reason = ""
        self.export_root = False  # Whether this process has REPO_ROOT set to the repo while it is open.
        self._lock = threading.RLock()
        self._place: Place | None = None
        # These are made on first use.
        self._journal: Journal | None = None
        self.equipment: tuple[Context, Runner] | None = None
        self._stubs: StubServer | None = None
        self._has_short_paths = False

    def serve(self, test: Origin, labels: Callable[[], list[Label]]) -> None:
        """Open it as the one sandbox of a runner's test. ``labels`` are for the names of its snapshots."""
        self.origin, self.snapshots.labels, self.export_root = test, labels, True
        self.open()

    def open(self) -> None:
        if self._place is not None:
            raise RuntimeError("a Sandbox can be entered only once: make a new one")
        options, plan = self.options, self.options.layout._plan
        self._keep_passing = settings.keep_passing(options.keep_on_fail_env)
        self.project = str(self.origin.project_root(options.project_root))
        self.enforcement = enforcement(options.isolation)
        self.given_base = str(settings.base_folder(Path(self.project), options.base))
        self.start_folder, self._owner = _working_directory() or self.project, os.getpid()
        deepest = max(
            _DEEPEST_KIT_PATH,
            len("/") + plan.deepest_in_repo,
            len(".kit/home/") + plan.deepest_in_home,
            git_seed.DEEPEST_PATH if options.init_git else 0,
        )
        self.secrets = Secrets(self.project, self.origin.reveals)
        title = self.origin.function if options.title is None else str(options.title)
        suite = str(options.suite or self.origin.suite)
        if options.title or options.suite or self.origin.has_generated_name:
            suite, title = self.secrets.scrub_names(options.env, suite, title)
        place, self._lease = base.allocate(self.given_base, suite, title, deepest)
        self.secrets.locate(place.repo, place.home)
        try:
            if umask.hold_usual(self):  # After the allocation, so that the base is as the developer likes.
                os.chmod(place.repo, 0o755)
            write_nodes(place.repo, plan.repo)
            if plan.home:
                os.mkdir(place.home, 0o700)
                write_nodes(place.home, plan.home)
            if options.init_git:
                git_seed.seed_repository(place.repo, plan, self.project, self.start_folder)
        except BaseException:
            umask.release(self)
            remove(place)
            self._lease.release()
            raise
        self._caches = Caches(place)
        self._place, self.is_open, live.sandboxes[place.repo] = place, True, self._face
        self._restore_root = settings.remember_repo_root() if self.export_root else None
        if self.export_root:
            os.environ["REPO_ROOT"] = place.repo

    @property
    def place(self) -> Place:
        if self._place is None:
            raise RuntimeError("this Sandbox has no repo yet: use it as `with Sandbox(...) as sandbox:`")
        return self._place

    @property
    def clock(self) -> Clock | None:
        return self.clocks[-1] if self.clocks else None

    @property
    def _is_inherited(self) -> bool:
        """A forked child has a copy of this object, but not its threads, and must not end what it names."""
        return self._place is not None and os.getpid() != self._owner

    def open_place(self) -> Place:
        if self.place and not self.is_open:
            raise RuntimeError("this sandbox has ended: use it inside its test or its `with` block")
        return self.place

    def private_folder(self, folder: str) -> Path:
        with self._lock:
            if self.is_open and not os.path.lexists(folder):
                os.mkdir(folder, 0o700)
        return Path(folder)

    def equip(self) -> tuple[Context, Runner]:
        """What only a sandbox that runs commands needs."""
        if self._is_inherited:
            raise RuntimeError("this sandbox belongs to the process that made it: make another after a fork")
        refuse_fakes("Popen")
        with self._lock:
            place = self.open_place()
            if self.equipment is None:
                self._has_short_paths = True  # Even if what follows fails halfway.
                context = Context(place, self.project, self.start_folder)
                runner = Runner(place.marker, confine(self.enforcement, context), self.journal())
                self.equipment, self.made_in_home = (context, runner), context.made_in_home
            return self.equipment

    def prepare(
        self,
        args: Iterable[StrPath],
        entry: Iterable[StrPath],
        env: Overrides | None,
        cwd: StrPath | None,
        wiring: Wiring,
    ) -> tuple[Launch, Runner]:
        """Work out one command, and say who runs it."""
        context, runner = self.equip()
        launch = context.prepare(
            args,
            entry=as_words(entry, "entry") or self.options.entry,
            env={**checked_overrides(self.options.env), **checked_overrides({} if env is None else env)},
            cwd=context.repo if cwd is None else paths.working_folder(self.place, as_word(cwd, "cwd")),
            clock=self.clock,
            stubs=self._stubs.folder if self._stubs else None,
            aliases=self.options.aliases,
            tty=wiring.tty,
            size=wiring.size,
            caches=self._caches,
        )
        launch.builds = self.builds.folders_for(launch)
        return launch, runner

    def stub(self, name: str) -> Stub:
        from ..stubs.server import StubServer

        with self._lock:
            context, _ = self.equip()
            self._stubs = self._stubs or StubServer(context, self.options.timeout)
            return self._stubs.stub(name)

    def take_problems(self) -> str:
        """What must fail the test although nothing has raised yet, such as a call that no stub expected."""
        if self._is_inherited:
            return ""
        problems, self.deferred_failures = self.deferred_failures, []
        return "\n\n".join(filter(None, [*problems, self._stubs.take_problems() if self._stubs else ""]))

    def placeholders(self) -> dict[str, str]:
        names = paths.placeholders(self.place, self.given_base, self.project)
        if self.equipment is not None:
            context = self.equipment[0]
            names.update({context.sockets: "[TMP]", context.tmp: "[TMP]", f"{context.short}/home": "[HOME]"})
        return {**self.builds.placeholders(), **names}

    def journal(self) -> Journal:
        with self._lock:
            self._journal = self._journal or Journal(self.place, reporting.new_record(self), self.secrets)
            return self._journal

    def report(self, outcome: str, failure: str) -> str:
        """Put the outcome on record, and return what to tell the user. This may be called again."""
        return "" if self._is_inherited else reporting.report(self, outcome, failure)

    def close(self, outcome: str, failure: str) -> str:
        """End it, keeping it if there is a ``failure``. Return what to tell the user. Only Ctrl-C raises."""
        with ctrl_c_put_off() as presses:
            if live.sandboxes.pop(self.place.repo, None) is None:
                return ""
            with self._lock:
                self.is_open = False
            umask.release(self)
            if self._restore_root is not None:
                self._restore_root()
            report = "" if self._is_inherited else self._keep_or_remove(outcome, failure)
            if presses and report:
                announce(f"\n{report}")  # The caller won't get to.
        return report

    def _keep_or_remove(self, outcome: str, failure: str) -> str:
        try:
            self._end_activity()
            if failure or self._keep_passing or self.keep_reason:
                return self.report(outcome, failure)
            problems = indented(map(one_line, first_few(remove(self.place))))
            return problems and f"Sandbox not removed:\n{problems}\n{reporting.whereabouts(self)}"
        except BaseException as error:
            report = (
                f"Sandbox preserved at {one_line(self.place.repo)}/\nThe kit could not finish with it: "
                f"{error!r}. If any of its processes still run, `{KIT_COMMAND} clean` ends them."
            )
            if isinstance(error, Exception):
                return report
            announce(f"\n{report}")
            raise
        finally:
            if self._journal is not None:
                self._journal.close()
            self._lease.release()
            # A test runner may hold on to the test, and so to this, until the whole suite ends.
            self._journal = self.equipment = self._stubs = None
            self.written.clear()

    def _end_activity(self) -> None:
        # A test that changed into its sandbox would leave the next test there, or nowhere.
        if f"/{self.place.name}" in (_working_directory() or ""):
            with contextlib.suppress(OSError):
                os.chdir(self.start_folder)
        try:
            if self.equipment is not None:
                self.equipment[1].close()
        finally:
            if self._stubs is not None:
                self._stubs.close()
            self._caches.close()
            if self._has_short_paths:
                remove_short_paths(self.place)


def _working_directory() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None
