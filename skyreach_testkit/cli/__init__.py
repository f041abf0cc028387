"""The command line: its options, and how it ends. The commands are in the files beside this one."""

import argparse
import importlib
import io
import os
import re
import sys
from collections.abc import Sequence

from .. import __version__
from ..system import slashed
from ..text.display import say, visible

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NAME_HELP = "a sandbox's name, a unique start of it, its path, or its test (default: the newest)"


def main(argv: Sequence[str] | None = None) -> int:
    """Exit status: 0 done, 1 refused or failed, 2 bad usage."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python has None for a stream that was closed before it started.
    sys.stdout = sys.stdout or io.StringIO()
    sys.stderr = sys.stderr or io.StringIO()
    try:
        try:
            options = _parse(list(sys.argv[1:] if argv is None else argv))
            # Importing is most of a command's time, so each loads only its own module. And here, a Ctrl-C
            # during the import gives no traceback.
            module = importlib.import_module(f"{__package__}.{options.module}")
            return int(getattr(module, options.function)(options))
        finally:
            _flush()
    except BrokenPipeError:
        pass
    except KeyboardInterrupt:
        say("\nInterrupted.")
    except (OSError, ValueError, ImportError, NotImplementedError) as error:
        say(f"skyreach-testkit: {visible(str(error))}")
    return 1


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python flushes again on its way out, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _parse(words: list[str]) -> argparse.Namespace:
    """Parse the arguments. For ``shell``, those after ``--`` are the command to run."""
    command: list[str] | None = None
    if words[:1] == ["shell"] and "--" in words:
        dashes = words.index("--")
        command = words[dashes + 1 :]
        words = words[:dashes]
    parser = _parser()
    if command == []:
        parser.error("give a command after --, or leave the -- out for a shell")
    return parser.parse_args(words, argparse.Namespace(command=command))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="skyreach-testkit", description="Inspect and remove kept sandboxes, and review snapshots."
    )
    parser.add_argument("--version", action="version", version=f"skyreach-testkit {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, module: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.add_argument(
            "--base", type=_folder, help="default: TEST_REPO_BASE, else the project's .test-repos"
        )
        command.set_defaults(module=module, function="run")
        return command

    command = add("list", "show", "list kept sandboxes, newest first")
    command.set_defaults(function="list_all")
    command.add_argument("--json", action="store_true", help="print a JSON array")

    command = add("show", "show", "print a sandbox's failure, commands and changed files")
    command.add_argument("name", nargs="?", metavar="NAME", help=_NAME_HELP)

    command = add("shell", "shell", "open a shell in a sandbox, or run one command there")
    command.add_argument("name", nargs="?", metavar="NAME", help=_NAME_HELP)
    command.usage = "%(prog)s [-h] [--base BASE] [NAME] [-- COMMAND...]"

    command = add("clean", "clean", "remove kept sandboxes that no running test holds")
    command.add_argument("--dry-run", action="store_true", help="only say what would be removed")
    command.add_argument(
        "--older-than", type=_age, default=0, metavar="AGE", help="such as 90s, 30m, 12h, 2d, 1w"
    )
    command.add_argument("--force", action="store_true", help="also remove those that may be in use")

    add("doctor", "doctor", "print what the kit finds on this machine")

    summary = "review, accept or reject pending snapshots, or list unused ones"
    snapshots = commands.add_parser("snapshots", help=summary, description=summary)
    actions = snapshots.add_subparsers(required=True, metavar="ACTION")
    for name, function, summary in (
        ("review", "review", "show each pending snapshot and ask what to do"),
        ("accept", "settle_all", "make pending snapshots the stored ones"),
        ("reject", "settle_all", "delete pending snapshots"),
        ("unused", "unused", "list snapshots whose test no longer exists"),
    ):
        command = actions.add_parser(name, help=summary, description=summary)
        command.set_defaults(module="snapshots", function=function, action=name)
        if name == "unused":
            command.add_argument("--check", action="store_true", help="exit with 1 if any is listed")
        else:
            command.add_argument(
                "paths", nargs="*", metavar="PATH", help="files or folders (default: the project)"
            )
    return parser


def _age(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower())
    if match is None:
        raise argparse.ArgumentTypeError(
            f"{text!r} is not an age: write a number and s, m, h, d or w, as in 2d"
        )
    number, unit = match.groups()
    return float(number) * _SECONDS[unit]


def _folder(text: str) -> str:
    # An unset variable in `--base "$DIR"` must not come to mean some other folder.
    if not text.strip():
        raise argparse.ArgumentTypeError("it is empty: give a folder, or leave --base out")
    return slashed.abspath(os.path.expanduser(text))
