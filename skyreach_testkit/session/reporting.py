"""What goes on a sandbox's record about its test, and what the user is told at its end."""

import contextlib
import itertools
import os
import threading
from collections.abc import Sequence

from ..builds.finished import UsedBuilds
from ..files.nodes import Node
from ..files.scan import LARGEST_DIFFED, differences, scan
from ..files.tree import walk
from ..record.format import FORMAT, Diff, Policy, Record, Rerun
from ..record.journal import Journal, Sign
from ..record.secrets import Secrets
from ..settings.identity import TestIdentity
from ..settings.keywords import LiveSettings, OpenedSandbox
from ..settings.outcome import Event, Outcome, Verdict
from ..system import features, files, programs
from ..text.diff import diff
from ..text.display import KIT_COMMAND, first_few, indented, one_line
from ..text.parsing import as_text

_MOST_NAMES = 100_000  # Of files, which are searched for secrets.
_MOST_DIFFS = 20
_DIFF_LINES = 40
_THE_REST = f"Some output is left out above. `{KIT_COMMAND} show` has the rest."
_SHORT_ADVICE = "A command failed under isolation. To rule that out, rerun with SKYREACH_ISOLATION=off."
_MOST_TRACEBACKS = 5


class Reporter:
    """Keeps one sandbox's record."""

    def __init__(
        self,
        opened: OpenedSandbox,
        settings: LiveSettings,
        secrets: Secrets,
        builds: UsedBuilds,
        verdict: Verdict,
    ) -> None:
        self.keep_reason = ""
        self.reported_up_to = 0  # The position in the journal at which the next report starts.
        self.is_sequel = False  # The failure has had a report, so the next has only the new commands.
        self.written: dict[str, Node] = {}  # By ``sandbox.write``.
        self._verdict = verdict
        self._failed_tests: dict[str, None] = {}  # The names of those around a shared sandbox, in order.
        self._opened = opened
        self._settings = settings
        self._secrets = secrets
        self._builds = builds
        self._journal: Journal | None = None  # A passing test that runs no command needs none.
        self._recorded_failure: str | None = None
        self._lock = threading.Lock()

    def journal(self) -> Journal:
        with self._lock:
            if self._journal is None:
                self._journal = Journal(self._opened.paths, self._new_record(), self._secrets)
            return self._journal

    def position(self) -> int:
        """Return the journal's position, from which a later report can start."""
        return self._journal.position if self._journal else 0

    def note_failure_of(self, name: str, test: TestIdentity | None, event: Event) -> None:
        """Note that a test has failed around this sandbox. The record is named for the first such test."""
        journal = self.journal()
        if test is not None and not self._failed_tests:
            journal.record.test = test.test_id
            journal.record.rerun = self._rerun(test)
        if name not in self._failed_tests:
            self._failed_tests[name] = None
            journal.log(f"[{one_line(name)} failed here]")
        text = f"{name} failed while this sandbox was open:\n{event.text}"
        self._verdict.note(
            event.outcome, text if len(self._failed_tests) <= _MOST_TRACEBACKS else "", event.error
        )

    def record(self, permissions: str, *, has_ended: bool) -> None:
        """Put the outcome on record. ``permissions`` says what isolation allowed."""
        journal = self.journal()
        if has_ended and (others := list(self._failed_tests)[_MOST_TRACEBACKS:]):
            self._verdict.note(self._verdict.outcome, f"These failed too:\n{indented(first_few(others))}\n")
        # Each test that fails around a shared sandbox asks for a report, but few of them change the record.
        if has_ended or self._verdict.failure != self._recorded_failure:
            self._recorded_failure = self._verdict.failure
            self._complete(journal.record, self._verdict, self._advice(permissions, since=0), has_ended)
            journal.conclude()

    def report(self, permissions: str, notes: Sequence[str], left_out: str) -> str:
        """Return what to tell the user of all since ``reported_up_to``.

        ``notes`` follow the commands. So does ``left_out``, which says what they lacked, if there are any.
        """
        if not self._verdict.failure:
            return self.whereabouts()
        journal = self.journal()
        since, self.reported_up_to = self.reported_up_to, journal.position
        is_sequel, self.is_sequel = self.is_sequel, True
        transcript = journal.transcript(self._verdict.shown_commands, since, is_sequel=is_sequel)
        transcript = self._secrets.scrub_message(transcript)  # A value may have become secret since.
        if is_sequel:
            return transcript and f"Later commands:\n\n{transcript}"
        parts = [transcript and f"Commands:\n\n{transcript}", "\n".join(notes), transcript and left_out]
        if journal.has_cut_output(since):
            parts.append(_THE_REST)
        parts += [self._advice(permissions, since), journal.trouble, self.whereabouts()]
        return "\n\n".join(filter(None, parts))

    def _advice(self, permissions: str, since: int) -> str:
        """Return what to say of isolation: all that it allowed after a refusal, one line after a failure."""
        sign = self.journal().sign_of_refusal(since)
        if sign is Sign.REFUSAL:
            return permissions
        return _SHORT_ADVICE if sign and self._verdict.failure and self._opened.enforcement else ""

    def whereabouts(self) -> str:
        """Return the lines that say where the kept sandbox is."""
        repo = self._opened.paths.repo
        look = programs.pasteable("shell" if features.has("shell") else "show", repo)
        lines = [f"Sandbox preserved at {one_line(repo)}/", f"Look inside: {KIT_COMMAND} {look}"]
        if self.keep_reason:
            lines.insert(0, f"Kept on request: {one_line(self.keep_reason)}")
        return "\n".join(lines)

    def close(self) -> None:
        if self._journal is not None:
            self._journal.close()
        # A test runner may hold on to the test, and so to this, until the whole suite ends.
        self._journal = None
        self.written.clear()

    def _new_record(self) -> Record:
        opened = self._opened
        return Record(
            format=FORMAT,
            test=opened.identity.test_id,
            rerun=self._rerun(opened.identity),
            project=opened.project,
            repo=opened.paths.repo,
            isolated=opened.enforcement is not None,
            isolation=self._policy(),
            copy_of=self._builds.copied,
            layout=opened.plan.fingerprints,
            outcome=Outcome.RUNNING.value,
            commands=[],
        )

    def _policy(self) -> Policy | None:
        """Return what the commands may touch, as the record keeps it."""
        if (enforcement := self._opened.enforcement) is None:
            return None
        policy, scrub = enforcement.policy, self._secrets.scrub
        return Policy(
            allow_write=list(map(scrub, enforcement.writable_places())),
            deny_read=list(map(scrub, policy.deny_read)),
            allow_read=list(map(scrub, policy.allow_read)),
            allow_tcp=bool(policy.allow_tcp),
            allow_signals=bool(policy.allow_signals),
        )

    def _rerun(self, test: TestIdentity) -> Rerun:
        return Rerun(args=[*test.rerun], cwd=self._opened.start_folder, import_root=test.import_root)

    def _complete(self, record: Record, verdict: Verdict, advice: str, has_ended: bool) -> None:
        """Fill in the fields of the record that tell how the test ended."""
        secrets = self._secrets
        secrets.notice(os.environ)
        with contextlib.suppress(TypeError, ValueError):  # A bad setting may be why the test failed.
            env = self._settings.own_env().variables
            record.env, record.withheld_env = secrets.split_overrides(env)
        record.outcome = verdict.outcome.value
        record.advice = advice or None
        record.ended = has_ended
        record.failure = secrets.scrub(verdict.failure) or None
        record.keep_reason = secrets.scrub(self.keep_reason) or None
        record.builds = self._builds.names()
        record.isolation = self._policy()  # By now, the runner may have made its temporary folder.
        if has_ended:
            self.journal().with_names_hidden(
                dict(itertools.islice(walk(self._opened.paths.repo), _MOST_NAMES))
            )
        if has_ended and not record.is_build:
            record.written = {name: node.fingerprint for name, node in self.written.items()}
            record.modes = self._opened.plan.modes | {
                name: files.kept_mode(node.mode) for name, node in self.written.items()
            }
            record.diffs = self._diffs({**record.layout, **record.written})

    def _diffs(self, before: dict[str, str]) -> dict[str, Diff]:
        """Return a diff for each changed text file, for ``show``."""
        # Only this process knows the files' first content, and which values are secret.
        scrub = self._secrets.scrub
        originals = {**self._opened.plan.repo, **self.written}
        after = scan(self._opened.paths.repo, ignore=["**"])
        changed = differences(before, after.fingerprints)
        diffs: dict[str, Diff] = {}
        # Not for deleted files: the test may have removed one because it holds a secret.
        for name in (*changed["modified"], *changed["created"]):
            kind, _, digest = after.fingerprints[name].partition(":")
            data = originals[name].data if name in before else b""
            old = as_text(data) if len(data) <= LARGEST_DIFFED else None
            new = as_text(after.contents.get(name))
            if old is None or new is None or kind == "link":
                continue
            old = scrub(old)
            new = scrub(new)
            if old != new and scrub(name) == name:
                label = one_line(name)
                text = diff(old, new, f"{label}, before", f"{label}, after", _DIFF_LINES)
                diffs[name] = Diff(digest=digest, text=text)
            if len(diffs) == _MOST_DIFFS:
                break
        return diffs
