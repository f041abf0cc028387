"""The methods of ``Sandbox`` that check what a program did."""

import contextlib
import functools
import os
from collections.abc import Iterable, Mapping

from .checks.blocks import CheckedBlock
from .checks.changes import Changes, ExpectedChanges
from .checks.exit import Expected, ExpectedCode, check_exit
from .checks.shapes import check_shape
from .checks.unchanged import NoChanges
from .context.findings import Findings
from .git import commands as git
from .process.result import CommandResult
from .sandbox_face import Face
from .snapshots.redact import Target, own_rule
from .storage.sandbox_paths import SandboxPaths
from .text.arguments import StrPath, as_word

__unittest = __tracebackhide__ = True


class Checking(Face):
    """The part of ``Sandbox`` that checks."""

    def assert_exit(
        self,
        result: CommandResult,
        code: ExpectedCode = 0,
        *,
        stdout: Expected = None,
        stderr: Expected = None,
    ) -> None:
        """Check a command's exit code, and each stream that is given.

        :param result: What a command, or a ``Process``'s ``wait``, returned.
        :param code: The exit code, or a predicate for it.
        :param stdout: The exact text, a compiled pattern to search for, a predicate, or a list of
            lines. A line may be a pattern or a predicate too, and ``...`` stands for any lines.
        :param stderr: The same for stderr.
        :raises AssertionError: With each difference, and the command's transcript.
        """
        check_exit(result, code, stdout, stderr, self._settings.now().failure_type, self._warn)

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

        It yields ``Changes``. Each glob must match a change, and each change a glob. Only files and links
        count, by their content and whether they are executable, and in ``.git`` only what a glob names. To
        check that nothing at all changes, there is ``assert_unchanged``.

        :param created: Globs from the repo or ``~/``. ``*`` stays in a folder, and ``**`` crosses folders.
        :param modified: The same, for files whose content changes.
        :param deleted: The same, for files that go.
        :param ignore: The same, for files that may change or not.
        :param home: Watch the private home too. A glob that starts with ``~/`` implies this.
        :raises AssertionError: When the block ends, with what differs.
        """
        expected = {"created": created, "modified": modified, "deleted": deleted}
        comparison = ExpectedChanges(self._paths_to_watch(), expected, ignore, home)
        return CheckedBlock("assertChanges", comparison, self._session.findings)

    def assert_unchanged(self, *, ignore: Iterable[StrPath] = ()) -> contextlib.AbstractContextManager[None]:
        """Check that a ``with`` block changes nothing in the repo or the private home.

        It sees files, links, folders and modes, and in each git repository HEAD, the refs, the stash, what
        is staged, the configuration and the hooks. Git's housekeeping is no change, and nor is a file's time.

        :param ignore: Globs from the repo or ``~/``, for what may change. Git's state goes by the names
            ``.git/HEAD``, ``.git/refs/...``, ``.git/index`` and ``.git/config``.
        :raises AssertionError: When the block ends, with each change in words.
        """
        session = self._session
        # Made now, so that what the first command sets up in the home isn't taken for the block's doing.
        run_git = functools.partial(git.run_unchecked, session.launcher(), session.opened, self._settings)
        comparison = NoChanges(
            session.opened.paths, ignore, run_git, lambda: session.surroundings().made_in_home
        )
        return CheckedBlock("assertUnchanged", comparison, session.findings)

    def _warn(self, message: str) -> None:
        """Checks of values need no repo, and so work before the sandbox is opened too."""
        findings = (
            Findings(self._identity, self._settings.now) if self._opened is None else self._opened.findings
        )
        findings.warn(message)

    def _paths_to_watch(self) -> SandboxPaths:
        """In a sandbox that has been removed, nothing would ever be seen to change."""
        paths = self._session.opened.paths
        return paths if os.path.isdir(paths.repo) else self._session.open_paths()

    def assert_shape(self, value: object, shape: object) -> None:
        """Check parsed data against a shape.

        :param value: Data such as ``result.json()`` gives.
        :param shape: A mapping checks the keys that it names. A list checks each item, and ``...`` in it
            stands for any items. Anything else is a value, a type, a compiled pattern or a predicate.
        :raises AssertionError: With the path of each difference.
        """
        check_shape(value, shape, self._settings.now().failure_type, self._warn)

    def assert_snapshot(
        self,
        value: object,
        name: str | None = None,
        *,
        fields: Mapping[str, str] | None = None,
        keep: Iterable[Target] = (),
    ) -> None:
        """Compare a value, after redaction, with the snapshot that is stored beside the test.

        :param value: Text, plain data, a ``CommandResult``, or the ``Path`` of a file or folder.
        :param name: Tells a test's snapshots apart. Without it they are numbered.
        :param fields: For plain data: a placeholder for each selector, as in ``{"items.*.id": "[ID]"}``.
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
        :param languages: The languages of the blocks that run in a document. ``""`` stands for none.
        :raises AssertionError: With a diff, if the output differs.
        :raises ValueError: If the file has no command, or can't be read as a transcript.
        :raises SandboxWarning: As a warning, if a line looks like a command but doesn't run.
        """
        from .transcripts.check import check_transcript  # Only now, so that other tests don't pay for it.

        check_transcript(self._session, as_word(path, "path"), shell, indent, languages)

    def redact(self, value_or_pattern: Target, placeholder: str) -> None:
        """Replace a value in the later snapshots and transcripts of this test.

        :param value_or_pattern: Text, a number or a path, taken literally; or a compiled pattern.
        :param placeholder: What stands in its place. One like ``[ID]`` is numbered for each distinct value.
        :raises ValueError: If the value is empty.
        """
        self._settings.add_redaction(own_rule(value_or_pattern, placeholder))
