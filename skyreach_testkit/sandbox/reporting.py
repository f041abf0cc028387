"""What goes on a sandbox's record about its test, and what the user is told at its end."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..files.scan import LARGEST_DIFFED, differences, scan
from ..record.format import BUILD_REASON, FORMAT, RUNNING, Diff, Record, Rerun
from ..text.diff import diff
from ..text.display import KIT_COMMAND, one_line, quote
from ..text.parsing import as_text

if TYPE_CHECKING:
    from .session import Session

_MOST_DIFFS, _DIFF_LINES = 20, 40
_RULE_OUT = "A command failed under isolation. To rule that out, rerun with SKYREACH_ISOLATION=off."


def new_record(session: Session) -> Record:
    origin = session.origin
    return Record(
        format=FORMAT,
        test=origin.test_id,
        rerun=Rerun(args=[*origin.rerun], cwd=session.start_folder, import_root=origin.import_root),
        project=session.project,
        repo=session.place.repo,
        isolated=session.enforcement is not None,
        layout=session.options.layout._plan.fingerprints,
        outcome=RUNNING,
        commands=[],
    )


def report(session: Session, outcome: str, failure: str) -> str:
    journal, secrets = session.journal(), session.secrets
    record = journal.record
    advice = session.equipment[1].advice() if session.equipment and journal.saw_permission_error else ""
    if failure and record.isolated and journal.saw_failed_command:
        advice = advice or _RULE_OUT
    secrets.notice(os.environ)
    overrides = {name: None if value is None else str(value) for name, value in session.options.env.items()}
    record.env, record.withheld_env = secrets.split_overrides(overrides)
    record.outcome, record.advice, record.ended = outcome, advice or None, not session.is_open
    record.failure = secrets.scrub(failure) or None
    record.keep_reason = secrets.scrub(session.keep_reason) or None
    record.builds = [build.place.name for build in session.builds.all]
    if record.ended and session.keep_reason != BUILD_REASON:
        names = [name for name in session.written if secrets.scrub(name) == name]
        record.written = {name: session.written[name].fingerprint() for name in names}
        record.diffs = _diffs(session, {**record.layout, **record.written})
    journal.conclude()
    if not failure:
        return whereabouts(session)
    transcript = journal.transcript(failure)
    parts = (transcript and f"Commands:\n\n{transcript}", advice, journal.trouble, whereabouts(session))
    return "\n\n".join(filter(None, parts))


def whereabouts(session: Session) -> str:
    repo, reason = session.place.repo, one_line(session.keep_reason)
    lines = [f"Sandbox preserved at {one_line(repo)}/", f"Look inside: {KIT_COMMAND} shell {quote(repo)}"]
    return "\n".join([f"Kept on request: {reason}"] * bool(reason) + lines)


def _diffs(session: Session, before: dict[str, str]) -> dict[str, Diff]:
    """Made now, since only this process knows the files' first content, and which values are secret."""
    originals = {**session.options.layout._plan.repo, **session.written}
    after, diffs = scan(session.place.repo, ignore=["**"]), dict[str, Diff]()
    changed = differences(before, after.fingerprints)
    # Not for deleted files: the test may have removed one because it holds a secret.
    for name in (*changed["modified"], *changed["created"]):
        kind, _, digest = after.fingerprints[name].partition(":")
        data = originals[name].data if name in before else b""
        old = as_text(data) if len(data) <= LARGEST_DIFFED else None
        new = as_text(after.contents.get(name))
        if old is None or new is None or kind == "link":
            continue
        old, new = map(session.secrets.scrub, (old, new))
        if old != new and session.secrets.scrub(name) == name:
            label = one_line(name)
            text = diff(old, new, f"{label}, before", f"{label}, after", _DIFF_LINES)
            diffs[name] = Diff(digest=digest, text=text)
        if len(diffs) == _MOST_DIFFS:
            break
    return diffs
