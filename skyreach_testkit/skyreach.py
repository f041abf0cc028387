"""Everything that knows the Skyreach app, and the spec's three functions."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import EllipsisType
from typing import Any

from .files.layout import Layout
from .launch.environment import Overrides
from .process.prompts import answer_prompts
from .process.result import CommandResult
from .process.runner import checked_timeout
from .process.streams import Wiring
from .sandbox.live import live_sandbox
from .sandbox.sandbox import Sandbox, session_of
from .settings import KEEP_VARIABLE
from .text.arguments import StrPath, as_words

__unittest = True

SCRIBE_ENTRY = ("tsx", "cli/skyreach.ts", "scribe")
WEAVE_ENTRY = ("tsx", "cli/skyreach.ts", "weave")

SKYREACH_LAYOUT = Layout(
    {
        "sessions/": None,
        "sessions/rollovers/": None,
        "data/session-logs/footprints/": None,
        "data/meta.yaml": {"appliedSessions": [], "rolledSeasons": [], "havens": []},
        "data/trails.yaml": {"trails": {}},
    }
)


@contextlib.contextmanager
def with_temp_repo(
    title: str | None = None,
    *,
    init_git: bool = False,
    keep_on_fail_env: str = KEEP_VARIABLE,
    layout: Layout = SKYREACH_LAYOUT,
    **settings: Any,
) -> Iterator[Path]:
    """Yield the path of a new sandbox, with ``REPO_ROOT`` set to it. ``settings`` are ``Sandbox``'s."""
    sandbox = Sandbox(title, init_git=init_git, keep_on_fail_env=keep_on_fail_env, layout=layout, **settings)
    session_of(sandbox).export_root = True
    with sandbox:
        yield sandbox.path


def run_scribe(
    commands: Iterable[str],
    *,
    repo: StrPath,
    ensure_finalize: bool = True,
    ensure_exit: bool = True,
    prompt: str | re.Pattern[str] | None = None,
    **options: Any,
) -> CommandResult:
    """Type commands into the REPL. With ``prompt``, each waits for it; otherwise all are piped at once."""
    sandbox, lines = live_sandbox(repo), as_words(commands, "commands")
    if "input" in options:
        raise TypeError("run_scribe makes its input from the commands: drop input=, or use run_command")
    verbs = [line.split()[0] if line.strip() else "" for line in lines]
    verbs = ["exit" if verb == "quit" else verb for verb in verbs]
    if ensure_finalize and "finalize" not in verbs:
        last = max((index for index, verb in enumerate(verbs) if verb), default=None)
        lines.insert(last if last is not None and verbs[last] == "exit" else len(lines), "finalize")
    # A REPL that leaves by itself has done what an added `exit` is for.
    needed = len(lines)
    if ensure_exit and "exit" not in verbs:
        lines.append("exit")
    options.setdefault("entry", SCRIBE_ENTRY)
    if prompt is None:
        return sandbox.run(input="".join(f"{line}\n" for line in lines), **options)
    return _type_at_prompts(sandbox, prompt, lines, needed, **options)


def _type_at_prompts(
    sandbox: Sandbox,
    prompt: str | re.Pattern[str],
    lines: list[str],
    needed: int,
    *,
    entry: Iterable[StrPath],
    env: Overrides | None = None,
    cwd: StrPath | None = None,
    timeout: float | EllipsisType | None = ...,
    check: bool = False,
    **wiring: Any,
) -> CommandResult:
    session, streams = session_of(sandbox), Wiring(interactive=True, **wiring)
    launch, runner = session.prepare((), entry, env, cwd, streams)
    limit = checked_timeout(timeout, session.options.timeout)
    result = answer_prompts(runner, launch, streams, prompt, lines, needed, limit)
    if check:
        result.check_returncode()
    return result


def run_weave(args: Iterable[StrPath], *, repo: StrPath, **options: Any) -> CommandResult:
    """Run one ``weave`` subcommand."""
    options.setdefault("entry", WEAVE_ENTRY)
    return live_sandbox(repo).run(args, **options)
