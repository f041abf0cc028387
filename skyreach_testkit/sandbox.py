"""The sandbox as a test sees it. The work is done by its ``Session``."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from types import EllipsisType, TracebackType
from typing import TYPE_CHECKING, Any

from .environment.aliases import Aliases, checked_aliases
from .environment.clock import Clock
from .environment.layers import Overrides, checked_overrides
from .files.layout import EMPTY_LAYOUT, Layout, checked_layout
from .isolation.policy import DEFAULT_ISOLATION, Isolation
from .process.result import CommandResult
from .process.streams import MAX_OUTPUT, USUAL_SIZE, Tty
from .session.opening import build_once, open_session
from .session.running import begin_block, end_block
from .session.session import Session
from .settings.findings import Findings
from .settings.identity import TestIdentity
from .settings.keywords import ChangeableKeywords, FixedKeywords, LiveSettings, Redactions, Request
from .settings.paths import read_path, write_path
from .settings.variables import KEEP_VARIABLE
from .snapshots.patterns import DEFAULT_REDACTIONS
from .storage.paths import BUILDS
from .system import features
from .text.arguments import StrPath, as_command, as_word, as_words
from .text.parsing import parse_json, parse_jsonl, parse_yaml

# A feature that many suites never use is imported by its method, so that the others don't pay for it.
if TYPE_CHECKING:
    from .checks.changes import Changes
    from .process.conversation import Process
    from .snapshots.redact import Redaction, Target
    from .snapshots.render import Fields
    from .snapshots.series import Labels
    from .stubs.stub import Stub


class Sandbox:
    """A folder in which commands run, with a private home, for the length of a ``with`` block.

    It is deleted when the block ends, unless an exception other than a skip leaves the block, or a test fails
    while it is open. So tests can share one that a fixture or ``setUpClass`` opens. A failing test's report
    has the commands since that test began, and the output of the programs that still run.

    :param title: Names its folder. The default is the calling function's name.
    :param suite: Names the folder above that. The default is the calling file's name.
    :param layout: The files that it starts with.
    :param init_git: Make it a git repository, with those files committed, unless a build has made one.
    :param keep_on_fail_env: The name of the variable that keeps it although the test passes.
    :param project_root: The project's folder, relative to the test's file. The default is the nearest
        project above that file.
    :param env: Variables for every command, as in ``Sandbox.env``.
    :param timeout: Seconds for each command, or ``None`` for no limit.
    :param isolation: What commands may touch, or ``None`` to let them run free.
    :param entry: The words that start the program, before each command's arguments.
    :param redactions: Pairs of a pattern and a placeholder, for snapshots.
    :param aliases: Names on the commands' ``PATH``, each standing for an entry. ``None`` takes that program
        away.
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
        self._setup = FixedKeywords(
            title=title,
            suite=suite,
            layout=checked_layout(layout),
            init_git=init_git,
            project_root=project_root,
            isolation=isolation,
            base=None if base is None else as_word(base, "base"),
        )
        settings = ChangeableKeywords(
            entry=as_command(entry, "entry", is_entry=True),
            env=None if env is None else checked_overrides(env),
            aliases=None if aliases is None else checked_aliases(aliases),
            timeout=timeout,
            redactions=redactions,
            keep_on_fail_env=keep_on_fail_env,
            strict=strict,
        )
        self._settings = LiveSettings(lambda: settings)
        self._identity = TestIdentity.of_caller()
        self._own_rules: list[Redaction] = []
        self._opened: Session | None = None

    def __enter__(self) -> Sandbox:
        begin_block(lambda: open_sandbox(self), self)
        return self

    def __exit__(
        self, error_type: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        end_block(self._session, error)

    @property
    def path(self) -> Path:
        """The repo: the folder in which commands start."""
        return Path(self._session.opened.paths.repo)

    @property
    def home(self) -> Path:
        """The folder that commands have as ``HOME``: a private one, unless the test has moved ``HOME``.

        :raises ValueError: If the test has given its commands your real home.
        """
        paths = self._session.opened.paths
        return Path(paths.moved_home() or self._session.private_folder(paths.home))

    @property
    def tmp(self) -> Path:
        """The folder that commands have as ``TMPDIR``: a private one, unless the test has moved it out."""
        session = self._session
        return Path(session.moved_folders().get("TMPDIR") or session.private_folder(session.opened.paths.tmp))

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
        self._session.reporter.keep_reason = str(reason) or "no reason was given"

    def write(self, path: StrPath, content: object, *, mode: int | None = None) -> Path:
        """Create or replace a file, with the folders above it, and return its path.

        :param path: From the repo, from ``~/`` for the home, or absolute.
        :param content: Anything that a ``Layout`` takes: text, bytes, or plain data for JSON and YAML.
        :param mode: Such as ``0o600``. The umask doesn't apply to it. Without it, a file keeps its mode.
        :raises ValueError: If the path leads outside the sandbox, by itself or through a link.
        """
        session = self._session
        return write_path(
            session.open_paths(), as_word(path, "path"), content, mode, session.reporter.written
        )

    def read_json(self, path: StrPath) -> Any:
        """Parse a JSON file. A byte order mark and CRLF are fine.

        :param path: From the repo, from ``~/`` for the home, or absolute.
        :raises ValueError: With the line, if it isn't JSON.
        """
        return parse_json(*read_path(self._session.opened.paths, as_word(path, "path")))

    def read_jsonl(self, path: StrPath) -> list[Any]:
        """Parse a file with one JSON value on each line that isn't blank.

        :param path: From the repo, from ``~/`` for the home, or absolute.
        :raises ValueError: With the line that isn't JSON.
        """
        return parse_jsonl(*read_path(self._session.opened.paths, as_word(path, "path")))

    def read_yaml(self, path: StrPath) -> Any:
        """Parse a YAML file. Dates stay strings. PyYAML follows YAML 1.1, so a bare ``no`` is ``False``.

        :param path: From the repo, from ``~/`` for the home, or absolute.
        :raises ValueError: If it isn't YAML.
        :raises ImportError: If it isn't also JSON, and PyYAML isn't installed.
        """
        return parse_yaml(*read_path(self._session.opened.paths, as_word(path, "path")))

    def git(self, *args: StrPath, cwd: StrPath | None = None) -> str:
        """Run the real git in the sandbox, and return its stdout.

        It follows the set clock, ``home``, and an author or date that the test sets in ``os.environ``. It
        ignores stubs and the rest of ``env``, stays out of the transcript, and gets 60 seconds at least.

        :param args: Git's arguments, each by itself.
        :param cwd: Where it runs, from the repo or ``~/``, as for a repository from ``add_repo``.
        :raises CommandFailed: If git fails.
        :raises ValueError: If ``cwd`` or an option such as ``-C`` leads outside the sandbox.
        """
        from .git import commands as git

        session = self._session
        return git.run_git(session.launcher().run_git, session.opened.paths, as_words(args, "git()"), cwd)

    def commit(self, message: str = "Test commit") -> str:
        """Stage everything, commit it even if nothing has changed, and return the hash.

        :param message: The commit's message.
        :raises CommandFailed: If git fails, as it does without ``init_git``.
        """
        from .git import commands as git

        return git.commit_all(self.git, message)

    def add_repo(self, path: StrPath, layout: Layout = EMPTY_LAYOUT, *, bare: bool = False) -> Path:
        """Make another git repository in the sandbox, and return its path.

        :param path: A new or empty folder, from the repo or ``~/``.
        :param layout: The files of its one commit on ``main``.
        :param bare: Make it without a work tree, as for a remote.
        :raises FileExistsError: If something is there already.
        :raises ValueError: If the layout has ``~/`` paths, or comes from a build.
        """
        from .git import commands as git

        self._session.open_paths()
        return git.add_repo(self._session.opened, as_word(path, "path"), checked_layout(layout), bare=bare)

    @property
    def env(self) -> dict[str, StrPath | None]:
        """The variables of this sandbox's commands, as a dict that a test may change or replace.

        ``None`` unsets a name, or each inherited name that matches a glob. In a value, ``{repo}``,
        ``{home}`` and ``{project}`` stand for those folders. If you give a copy of ``os.environ``, only
        what you changed in it or removed from it counts.
        """
        return self._settings.env()

    @env.setter
    def env(self, variables: dict[str, StrPath | None]) -> None:
        self._settings.replace_env(variables)

    def run(
        self,
        args: Iterable[StrPath] = (),
        *,
        entry: Iterable[StrPath] = (),
        input: str | bytes | None = None,
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        check: bool = False,
        max_output: int = MAX_OUTPUT,
        merge_stderr: bool = False,
        tty: Tty = False,
        size: tuple[int, int] = USUAL_SIZE,
    ) -> CommandResult:
        """Run the entry followed by the arguments, without a shell, and wait for it to exit.

        :param args: A list of strings and paths.
        :param entry: The words that start the program, in place of the default entry.
        :param input: What the program reads on stdin. Without it, stdin is empty.
        :param env: Variables for this command, on top of ``sandbox.env``. ``None`` unsets one.
        :param cwd: The working directory, from the repo or ``~/``. It must be inside the sandbox.
            The default is the repo, unless the test has changed into another folder of the sandbox.
        :param timeout: Seconds, or ``None`` for no limit. The default is the sandbox's.
        :param check: Raise ``CommandFailed`` unless the exit code is 0.
        :param max_output: The most bytes that both streams together may hold.
        :param merge_stderr: Put both streams into ``stdout``, in their true order.
        :param tty: ``True`` runs the program on a terminal. A collection of ``"stdin"``, ``"stdout"`` and
            ``"stderr"`` puts only those streams on it. With none of them, the terminal is only ``/dev/tty``.
        :param size: The terminal's columns and rows. If stdout is no terminal, it sets ``COLUMNS`` and
            ``LINES``.
        :raises FileNotFoundError: If the program, or the entry's script, isn't there.
        :raises ValueError: If ``tty`` names streams that contradict ``input`` or ``merge_stderr``.
        :raises CommandTimeout: If the time ran out. The program has been ended.
        :raises OutputLimitExceeded: If it printed too much. The program has been ended.
        """
        request = Request(args, entry, env, cwd, timeout, check, input, max_output, merge_stderr, tty, size)
        return self._session.launcher().run(request)

    def spawn(
        self,
        args: Iterable[StrPath] = (),
        *,
        entry: Iterable[StrPath] = (),
        tty: Tty = False,
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        max_output: int = MAX_OUTPUT,
        merge_stderr: bool = False,
        input: str | bytes | None = None,
        size: tuple[int, int] = USUAL_SIZE,
    ) -> Process:
        """Start the entry followed by the arguments, and return a ``Process`` to talk to.

        The program is ended when the ``Process``'s ``with`` block ends, or at the latest with the test.

        :param args: A list of strings and paths.
        :param entry: The words that start the program, in place of the default entry.
        :param tty: ``True`` runs the program on a terminal. A collection of ``"stdin"``, ``"stdout"`` and
            ``"stderr"`` puts only those streams on it. With none of them, the terminal is only ``/dev/tty``.
        :param env: Variables for this command, on top of ``sandbox.env``. ``None`` unsets one.
        :param cwd: The working directory, from the repo or ``~/``. It must be inside the sandbox.
            The default is the repo, unless the test has changed into another folder of the sandbox.
        :param timeout: The default for each wait, in seconds, or ``None`` for no limit.
        :param max_output: The most bytes that both streams together may hold.
        :param merge_stderr: Put both streams into ``stdout``, in their true order.
        :param input: All that the program reads on stdin. Leave it out in order to ``send``.
        :param size: The terminal's columns and rows. If stdout is no terminal, it sets ``COLUMNS`` and
            ``LINES``.
        :raises FileNotFoundError: If the program, or the entry's script, isn't there.
        :raises ValueError: If ``tty`` names streams that contradict ``input`` or ``merge_stderr``.
        """
        request = Request(
            args,
            entry,
            env,
            cwd,
            timeout,
            input=input,
            max_output=max_output,
            merge_stderr=merge_stderr,
            tty=tty,
            size=size,
            interactive=True,
        )
        return self._session.launcher().start(request)

    def stub(self, name: str) -> Stub:
        """Put a scripted executable first on the commands' ``PATH``, and return it.

        Give it rules with ``on``. A call that no rule matches fails the test. A program that is running
        already meets it too.

        :param name: The program that it stands in for. The same name gives the same stub.
        :raises ValueError: If the name is a path.
        """
        return self._session.launcher().stub(name)

    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands.

        A program that is running already keeps its clock, so call this before ``spawn``.

        :param when: Text such as ``"2026-07-11T00:00:00Z"``, or a ``datetime``.
        :param tick: Let the clock run on from there. Otherwise it stands still.
        :raises ValueError: If the time can't be read, or has no time zone.
        """
        self._settings.set_clock(Clock.at(when, tick))

    def assert_exit(
        self,
        result: CommandResult,
        code: object = 0,
        *,
        stdout: object = None,
        stderr: object = None,
    ) -> None:
        """Check a command's exit code, and each stream that is given.

        :param result: What a command, or a ``Process``'s ``wait``, returned.
        :param code: The exit code, a predicate for it, or ``REFUSED`` for any failure that is no crash.
        :param stdout: The exact text or bytes, a compiled pattern to search for, a predicate such as
            ``Contains`` or ``Lacks``, another library's matcher, or the lines, as a list or an ``Unordered``.
            A line may also be a path, a pattern, a predicate or a matcher, and ``...`` stands for any lines.
        :param stderr: The same for stderr.
        :raises AssertionError: With each difference, and the command's transcript.
        """
        from .checks.exit import check_exit

        check_exit(result, code, stdout, stderr, self._settings.now().failure_type, self._findings.warn)

    def assert_changes(
        self,
        *,
        created: Iterable[StrPath] = (),
        modified: Iterable[StrPath] = (),
        deleted: Iterable[StrPath] = (),
        ignore: Iterable[StrPath] = (),
        home: bool = False,
    ) -> contextlib.AbstractContextManager[Changes]:
        """Check that a ``with`` block changes exactly the files that these globs name.

        It yields ``Changes``. Each glob must match a change, and each change a glob. Files and links count,
        by their content and their mode. Folders, and files in ``.git``, count only if a glob names them. A
        folder's glob ends in a slash. To check that nothing at all changes, there is ``assert_unchanged``.

        :param created: Globs from the repo or ``~/``. ``*`` stays in a folder, and ``**`` crosses folders.
        :param modified: The same, for files whose content or mode changes.
        :param deleted: The same, for files that go.
        :param ignore: The same, for files that may change or not. A folder covers all that is in it.
        :param home: Watch the home too. A glob that starts with ``~/`` implies this.
        :raises AssertionError: When the block ends, with what differs.
        """
        from .checks.changes import Areas, CheckedBlock, ExpectedChanges

        expected = {"created": created, "modified": modified, "deleted": deleted}
        session = self._session
        # In a sandbox that has been removed, nothing would ever be seen to change.
        paths = session.opened.paths if self.path.is_dir() else session.open_paths()
        areas = Areas(paths, session.settings.homes_used, session.moved_folders())
        return CheckedBlock("assertChanges", ExpectedChanges(areas, expected, ignore, home), session.findings)

    def assert_unchanged(
        self, *, ignore: Iterable[StrPath] = (), times: bool = False
    ) -> contextlib.AbstractContextManager[None]:
        """Check that a ``with`` block changes nothing in the repo or the home.

        It sees files, links, folders and modes, and in each git repository HEAD, the refs, the stash, what
        is staged, the configuration, the hooks, and objects that history has lost. Git's housekeeping is no
        change.

        :param ignore: Globs from the repo or ``~/``, for what may change. A folder covers all that is in it.
            Git's state goes by the names ``.git/HEAD``, ``.git/refs/...``, ``.git/index``, ``.git/config``
            and ``.git/objects``.
        :param times: Also count a file that was touched, or rewritten with the same bytes. Git's own files,
            such as its index, still count only if what they say changes.
        :raises AssertionError: When the block ends, with each change in words, and the ``ignore`` that
            would allow them.
        """
        from .checks.changes import Areas, CheckedBlock, NoChanges

        session = self._session
        # Made now, so that what the first command sets up in the home isn't taken for the block's doing.
        run_git = session.launcher().ask_git
        areas = Areas(session.opened.paths, session.settings.homes_used, session.moved_folders())
        return CheckedBlock("assertUnchanged", NoChanges(areas, ignore, run_git, times), session.findings)

    def assert_shape(self, value: object, shape: object) -> None:
        """Check parsed data against a shape.

        :param value: Data such as ``result.json()`` gives.
        :param shape: A mapping checks the keys that it names, but ``{}`` means an empty one; ``dict`` means
            any, and ``ABSENT`` a key that isn't there. A list or an ``Unordered`` checks each item, and
            ``...`` in it stands for any items. Anything else is a value, a type, a compiled pattern, a
            predicate such as ``Contains``, or another library's matcher.
        :raises AssertionError: With the path of each difference.
        """
        from .checks.shapes import check_shape

        check_shape(value, shape, self._settings.now().failure_type, self._findings.warn)

    def assert_snapshot(
        self,
        value: object,
        name: str | None = None,
        *,
        fields: Fields | None = None,
        keep: Iterable[Target] = (),
    ) -> None:
        """Compare a value, after redaction, with the snapshot that is stored beside the test.

        :param value: Text, plain data, a ``CommandResult``, or the ``Path`` of a file or folder.
        :param name: Tells a test's snapshots apart. Without it they are numbered.
        :param fields: For plain data: a placeholder for each selector, as in ``{"items.*.id": "[ID]"}``. A
            function in its place is given the selected value, and returns what is stored.
        :param keep: Values and compiled patterns that are not redacted.
        :raises AssertionError: If the snapshot differs or is missing. ``SKYREACH_SNAPSHOTS`` says what is
            written then.
        """
        self._session.snapshots.check(value, name, fields, keep)

    def assert_transcript(
        self,
        path: StrPath,
        *,
        shell: StrPath = "/bin/sh",
        indent: int = 2,
        languages: Iterable[str] = ("console",),
    ) -> None:
        """Run the commands of a cram, Markdown or reStructuredText file, and compare what they print.

        :param path: The file. A relative path starts at the test's folder.
        :param shell: The shell that runs them: a name or a path, found as a program is.
        :param indent: The spaces before each command and its output in a ``.t`` file.
        :param languages: The languages of the blocks that run in a document. ``""`` means unlabelled blocks,
            and ``"indented"`` those without a fence or directive.
        :raises AssertionError: With a diff, if the output differs.
        :raises ValueError: If the file has no command, or can't be read as a transcript.
        :raises SandboxWarning: As a warning, if a line looks like a command but doesn't run.
        """
        features.require("transcripts")
        from .transcripts.check import check_transcript

        check_transcript(self._session, as_word(path, "path"), shell, indent, languages)

    def redact(self, value_or_pattern: Target, placeholder: str) -> None:
        """Replace a value in the later snapshots and transcripts of this test.

        :param value_or_pattern: Text, a number or a path, taken literally; or a compiled pattern.
        :param placeholder: What stands in its place. One like ``[ID]`` is numbered for each distinct value.
        :raises ValueError: If the value is empty.
        """
        from .snapshots.redact import own_rule

        self._own_rules.append(own_rule(value_or_pattern, placeholder))

    def build_once(self, function: Callable[[Sandbox], object]) -> Path:
        """Have a function fill a new sandbox, once for the run, and return that sandbox's path.

        :param function: Is given an empty ``Sandbox``. Define it at the top of a module, since it also
            identifies the build. It must not change the test's process, because under a parallel runner only
            one worker calls it.
        :raises AssertionError: If the build failed, now or for an earlier test, or if the function is async
            or a generator.
        """
        return Path(build_once(self._session, function, self._open_for_build))

    @property
    def _session(self) -> Session:
        if self._opened is None:
            raise RuntimeError("this Sandbox has no repo yet: use it as `with Sandbox(...) as sandbox:`")
        return self._opened

    @property
    def _findings(self) -> Findings:
        """The test's findings. Checks of values need no repo, so they work before the opening too."""
        return Findings(self._identity, self._settings.now) if self._opened is None else self._opened.findings

    def _open_for_build(
        self, identity: TestIdentity, project: str, base: str, title: str
    ) -> tuple[Sandbox, Session]:
        """Open an empty sandbox for a build, with this one's isolation, timeout and strictness."""
        sandbox = Sandbox(
            title,
            suite=BUILDS,
            project_root=project,
            base=base,
            isolation=self._setup.isolation,
            timeout=self._settings.timeout(),
            strict=self._settings.now().strict,
        )
        return sandbox, open_sandbox(sandbox, identity=identity)


def open_sandbox(
    sandbox: Sandbox,
    *,
    identity: TestIdentity | None = None,
    labels: Labels | None = None,
    settings: LiveSettings | None = None,
) -> Session:
    """Open a sandbox. An adapter passes what it knows better than the ``Sandbox``, such as the test."""
    if sandbox._opened is not None:
        raise RuntimeError("a Sandbox can be entered only once: make a new one")
    sandbox._settings = settings or sandbox._settings
    identity = identity or sandbox._identity
    sandbox._opened = open_session(
        sandbox._setup, sandbox._settings, identity, sandbox._own_rules, labels, sandbox._open_for_build
    )
    return sandbox._opened


def session_of(sandbox: Sandbox) -> Session:
    return sandbox._session
