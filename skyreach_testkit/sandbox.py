"""The sandbox as a test sees it. The work is done by its ``Session``."""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from types import TracebackType
from typing import Any

from .context.identity import TestIdentity
from .context.paths import read_path, working_folder, write_path
from .context.settings import LiveSettings, Redactions, Settings, Setup
from .context.variables import KEEP_VARIABLE
from .files.layout import EMPTY_LAYOUT, Layout, checked_layout
from .git import commands as git
from .isolation.policy import DEFAULT_ISOLATION, Isolation
from .launch.aliases import Aliases, checked_aliases
from .launch.environment import Overrides, checked_overrides
from .process.result import commands_shown_by
from .sandbox_checking import Checking
from .sandbox_running import Running
from .session import building
from .session.opening import open_session
from .session.session import Session
from .snapshots.patterns import DEFAULT_REDACTIONS
from .snapshots.series import Labels
from .storage.naming import BUILDS
from .system.runners import NOT_FAILURES, announce, outcome_of, traceback_of
from .text.arguments import StrPath, as_word, as_words
from .text.display import say
from .text.parsing import parse_json, parse_jsonl, parse_yaml

__unittest = __tracebackhide__ = True

_open_sandboxes: dict[str, Sandbox] = {}  # By the path of the repo.


class Sandbox(Running, Checking):
    """A repo of its own on disk for the length of a ``with`` block. Any exception but a skip keeps it.

    Put the block inside the test: in a fixture or a cleanup it never sees the failure.

    :param title: Names its folder. The default is the calling function's name.
    :param suite: Names the folder above that. The default is the calling file's name.
    :param layout: The files that it starts with.
    :param init_git: Make it a git repository, with those files committed.
    :param keep_on_fail_env: The variable that keeps it although the test passes.
    :param project_root: The project, from the test's folder. The default is the nearest one above that.
    :param env: Variables for every command. See ``env``.
    :param timeout: Seconds for each command, or ``None`` for no limit.
    :param isolation: What commands may touch, or ``None`` to let them run free.
    :param entry: The words that start the program, before each command's arguments.
    :param redactions: Pairs of a pattern and a placeholder, for snapshots.
    :param aliases: Names on the commands' ``PATH``, each standing for an entry.
    :param base: The folder in which it is made, unless ``TEST_REPO_BASE`` is set.
    :param strict: Make each ``SandboxWarning`` a failure of the test.
    :raises AssertionError: When the block ends, for a failure such as a call that no stub expected.
    """

    def __init__(
        self,
        title: str | None = None,
        *,
        suite: str | None = None,
        layout: Layout = EMPTY_LAYOUT,
        init_git: bool = False,
        keep_on_fail_env: str = KEEP_VARIABLE,
        project_root: StrPath | None = None,
        env: Overrides | None = None,
        timeout: float | None = 60,
        isolation: Isolation | None = DEFAULT_ISOLATION,
        entry: Iterable[StrPath] = (),
        redactions: Redactions = DEFAULT_REDACTIONS,
        aliases: Aliases | None = None,
        base: StrPath | None = None,
        strict: bool = False,
    ) -> None:
        self._setup = Setup(
            title=title,
            suite=suite,
            layout=checked_layout(layout),
            init_git=init_git,
            project_root=project_root,
            isolation=isolation,
            base=None if base is None else as_word(base, "base"),
        )
        settings = Settings(
            entry=as_words(entry, "entry"),
            env=None if env is None else checked_overrides(env),
            aliases=None if aliases is None else checked_aliases(aliases),
            timeout=timeout,
            redactions=redactions,
            keep_on_fail_env=keep_on_fail_env,
            strict=strict,
        )
        self._settings = LiveSettings(lambda: settings)
        self._identity = TestIdentity.of_caller()
        self._opened = None

    def __enter__(self) -> Sandbox:
        open_sandbox(self)
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        session = self._session
        problems = session.take_problems()
        outcome = outcome_of(error)
        session.reporter.shown_commands |= commands_shown_by(error)
        if error is not None and outcome not in NOT_FAILURES:
            if report := session.close(outcome, traceback_of(error) + problems):
                say(f"{problems}\n\n{report}".lstrip())
        elif problems:
            say(session.close("failed", f"AssertionError: {problems}\n"))
            raise AssertionError(problems)
        else:
            self._close_if_it_passes(outcome)

    def _close_if_it_passes(self, outcome: str) -> None:
        session = self._session
        try:
            if outcome == "passed":
                session.conclude()
        except BaseException as error:
            say(session.close(outcome_of(error), traceback_of(error)))
            raise
        if report := session.close(outcome, ""):
            announce(report)

    @property
    def path(self) -> Path:
        """The repo: the folder in which commands start."""
        return Path(self._session.opened.paths.repo)

    @property
    def home(self) -> Path:
        """The private folder that commands have as ``HOME``."""
        return self._session.private_folder(self._session.opened.paths.home)

    @property
    def tmp(self) -> Path:
        """The private folder that commands have as ``TMPDIR``."""
        return self._session.private_folder(self._session.opened.paths.tmp)

    @property
    def project_root(self) -> Path:
        """The project that is being tested. Commands can read it, but under isolation can't change it."""
        return Path(self._session.opened.project)

    def keep(self, reason: str) -> None:
        """Keep this sandbox whatever happens next.

        :param reason: Goes on its record, for ``show``.
        :raises RuntimeError: If the sandbox has ended.
        """
        self._session.open_paths()
        self._session.reporter.keep(str(reason) or "no reason was given")

    def write(self, path: StrPath, content: object) -> Path:
        """Create or replace a file, with the folders above it, and return its path.

        :param path: From the repo, from ``~/`` for the private home, or absolute.
        :param content: Anything that a ``Layout`` takes: text, bytes, or plain data for JSON and YAML.
        :raises ValueError: If the path leads outside the sandbox.
        """
        session = self._session
        return write_path(session.open_paths(), as_word(path, "path"), content, session.reporter.note_written)

    def read_json(self, path: StrPath) -> Any:
        """Parse a JSON file. A byte order mark and CRLF are fine.

        :param path: From the repo, from ``~/`` for the private home, or absolute.
        :raises ValueError: With the line, if it isn't JSON.
        """
        return parse_json(*read_path(self._session.opened.paths, as_word(path, "path")))

    def read_jsonl(self, path: StrPath) -> list[Any]:
        """Parse a file with one JSON value on each line that isn't blank.

        :param path: From the repo, from ``~/`` for the private home, or absolute.
        :raises ValueError: With the line that isn't JSON.
        """
        return parse_jsonl(*read_path(self._session.opened.paths, as_word(path, "path")))

    def read_yaml(self, path: StrPath) -> Any:
        """Parse a YAML file. Dates stay strings. PyYAML follows YAML 1.1, so a bare ``no`` is ``False``.

        :param path: From the repo, from ``~/`` for the private home, or absolute.
        :raises ValueError: If it isn't YAML.
        :raises ImportError: If it isn't also JSON, and PyYAML isn't installed.
        """
        return parse_yaml(*read_path(self._session.opened.paths, as_word(path, "path")))

    def git(self, *args: StrPath, cwd: StrPath | None = None) -> str:
        """Run the real git in the sandbox, and return its stdout.

        It follows the set clock, and an author or date that the test sets in ``os.environ``. It ignores stubs
        and ``env``, stays out of the transcript, and gets at least 60 seconds whatever the timeout.

        :param args: Git's arguments, each by itself.
        :param cwd: Where it runs, from the repo or ``~/``, as for a repository from ``add_repo``.
        :raises CommandFailed: If git fails.
        :raises ValueError: If ``cwd`` or an option such as ``-C`` leads outside the sandbox.
        """
        session = self._session
        launcher = session.launcher()
        paths = session.opened.paths
        folder = paths.repo if cwd is None else working_folder(paths, as_word(cwd, "cwd"))
        return git.run_git(launcher, session.opened, self._settings, as_words(args, "git()"), folder)

    def commit(self, message: str = "Test commit") -> str:
        """Stage everything, commit it even if nothing has changed, and return the hash.

        :param message: The commit's message.
        :raises CommandFailed: If git fails, as it does without ``init_git``.
        """
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--allow-empty-message", f"--message={message}")
        return self.git("rev-parse", "HEAD").strip()

    def add_repo(self, path: StrPath, layout: Layout = EMPTY_LAYOUT, *, bare: bool = False) -> Path:
        """Make another git repository in the sandbox, and return its path.

        :param path: A new or empty folder, from the repo or ``~/``.
        :param layout: The files of its one commit on ``main``.
        :param bare: Make it without a work tree, as for a remote.
        :raises FileExistsError: If something is there already.
        """
        self._session.open_paths()
        return git.add_repo(self._session.opened, as_word(path, "path"), checked_layout(layout), bare=bare)

    def build_once(self, function: Callable[[Sandbox], object]) -> Path:
        """Have a function fill a new sandbox, once in this process, and return that sandbox's path.

        :param function: Is given an empty ``Sandbox``. Define it once, since it also identifies the build.
        :raises AssertionError: If the build failed, now or for an earlier test, or if the function is async
            or a generator.
        """
        return Path(building.build_once(self._session, function, self._open_for_build))

    def _open_for_build(self, title: str) -> building.Opened[Sandbox]:
        opened = self._session.opened
        sandbox = Sandbox(
            title,
            suite=BUILDS,
            project_root=opened.project,
            base=opened.given_base,
            isolation=opened.setup.isolation,
            timeout=self._settings.timeout(),
            strict=self._settings.now().strict,
        )
        return building.Opened(sandbox, open_sandbox(sandbox, identity=opened.identity))


def open_sandbox(
    sandbox: Sandbox,
    *,
    identity: TestIdentity | None = None,
    labels: Labels | None = None,
    settings: LiveSettings | None = None,
    exports_root: bool = False,
) -> Session:
    """The rooms above open a sandbox on behalf of a test, whose ``identity`` and ``settings`` they know."""
    if sandbox._opened is not None:
        raise RuntimeError("a Sandbox can be entered only once: make a new one")
    sandbox._settings = settings or sandbox._settings
    session = open_session(
        sandbox._setup, sandbox._settings, identity or sandbox._identity, labels, exports_root=exports_root
    )
    sandbox._opened = session
    repo = session.opened.paths.repo
    _open_sandboxes[repo] = sandbox
    session.on_close(lambda: _open_sandboxes.pop(repo))
    return session


def session_of(sandbox: Sandbox) -> Session:
    return sandbox._session


def live_sandbox(repo: StrPath) -> Sandbox:
    wanted = os.path.realpath(repo)
    for path, sandbox in list(_open_sandboxes.items()):
        if os.path.realpath(path) == wanted:
            return sandbox
    raise ValueError(
        f"{os.fspath(repo)!r} is not the path of a live sandbox: "
        "pass the path that with_temp_repo() gave, inside its block"
    )


@atexit.register
def _close_abandoned() -> None:
    """Ctrl-C can land between a test's end and the start of ``Session.close``."""
    for sandbox in list(_open_sandboxes.values()):
        if report := sandbox._session.close("interrupted", "The process ended while the sandbox was open.\n"):
            say(report)
