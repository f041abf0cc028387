"""Everything that knows the Skyreach app, and the spec's three functions."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from .files.layout import Layout
from .process.result import CommandResult
from .sandbox import Sandbox, session_of
from .session.opening import export_repo_root
from .session.session import Session, session_at
from .settings.keywords import Prompts, Request, RunKeywords, SandboxKeywords, ScribeKeywords
from .settings.variables import KEEP_VARIABLE
from .text.arguments import StrPath, as_lines, with_details_of

if TYPE_CHECKING:
    from typing_extensions import Unpack  # Type checkers have it built in, and typing lacks it on 3.10.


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
    **settings: Unpack[SandboxKeywords],
) -> Iterator[Path]:
    """Yield the path of a new sandbox, with ``REPO_ROOT`` set to it. Any exception but a skip keeps it.

    :param title: Names its folder. The default is the calling function's name.
    :param init_git: Make it a git repository, with the layout committed.
    :param keep_on_fail_env: The name of the variable that keeps it although the test passes.
    :param layout: The files that it starts with.
    :param settings: The other keywords of ``Sandbox``.
    :raises AssertionError: When the block ends, for a failure such as a call that no stub expected.
    """
    sandbox = Sandbox(title, init_git=init_git, keep_on_fail_env=keep_on_fail_env, layout=layout, **settings)
    with sandbox:
        export_repo_root(session_of(sandbox))
        yield sandbox.path


def type_commands(
    session: Session,
    commands: Iterable[str],
    ensure_finalize: bool,
    ensure_exit: bool,
    prompt: str | re.Pattern[str] | None,
    options: ScribeKeywords,
) -> CommandResult:
    """Type commands into a REPL, for both forms of ``run_scribe``.

    :param commands: The lines to type, as a list.
    :param ensure_finalize: Add ``finalize`` if it isn't among them, before a last ``exit``.
    :param ensure_exit: Add ``exit`` if neither that nor ``quit`` is among them.
    :param prompt: Text or a compiled pattern to wait for before each line. Without it, all are piped at once.
    :param options: The keywords of ``Sandbox.run``, except ``input``.
    :raises AssertionError: If the program exits while lines still wait for their prompt.
    :raises CommandTimeout: If the whole exchange takes longer than the timeout.
    """
    lines = as_lines(commands, "commands")
    if "input" in dict(options):
        raise TypeError("run_scribe makes its input from the commands: drop input=, or use run_command")
    verbs = [line.split()[0] if line.strip() else "" for line in lines]
    verbs = ["exit" if verb == "quit" else verb for verb in verbs]
    if ensure_finalize and "finalize" not in verbs:
        last = max((index for index, verb in enumerate(verbs) if verb), default=None)
        if last is not None and verbs[last] == "exit":
            lines.insert(last, "finalize")
        else:
            lines.append("finalize")
    # A REPL that leaves by itself has done what an added `exit` is for.
    needed = len(lines)
    if ensure_exit and "exit" not in verbs:
        lines.append("exit")
    if prompt is None:
        request = Request(input="".join(f"{line}\n" for line in lines), force_color_off=True, **options)
    else:
        request = Request(
            interactive=True, prompts=Prompts(prompt, lines, needed), force_color_off=True, **options
        )
    return session.launcher().run(request)


def weave(session: Session, args: Iterable[StrPath], options: RunKeywords) -> CommandResult:
    """Run one subcommand, for both forms of ``run_weave``."""
    return session.launcher().run(Request(args, force_color_off=True, **options))


@with_details_of(type_commands)
def run_scribe(
    commands: Iterable[str],
    *,
    repo: StrPath,
    ensure_finalize: bool = True,
    ensure_exit: bool = True,
    prompt: str | re.Pattern[str] | None = None,
    **options: Unpack[ScribeKeywords],
) -> CommandResult:
    """Type commands into Skyreach's REPL, and wait for it to exit.

    :param repo: The path that ``with_temp_repo`` gave. Any other is a ``ValueError``.
    """
    options.setdefault("entry", SCRIBE_ENTRY)
    return type_commands(session_at(repo), commands, ensure_finalize, ensure_exit, prompt, options)


@with_details_of(Sandbox.run)
def run_weave(args: Iterable[StrPath], *, repo: StrPath, **options: Unpack[RunKeywords]) -> CommandResult:
    """Run one ``weave`` subcommand. The options are those of ``Sandbox.run``.

    :param repo: The path that ``with_temp_repo`` gave. Any other is a ``ValueError``.
    """
    options.setdefault("entry", WEAVE_ENTRY)
    return weave(session_at(repo), args, options)
