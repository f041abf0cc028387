"""``shell``: runs a shell, or one command, in a kept sandbox with the test's environment and isolation."""

import argparse
import contextlib
import dataclasses
import os
import shutil
import signal
import subprocess

from ..environment.clock import Clock
from ..environment.inheritance import real_homes
from ..environment.launch import Command, Environment, Launch
from ..environment.layers import GivenEnv, Wishes
from ..environment.lookup import anchored, explain_start_failure
from ..environment.pins import Folders
from ..environment.watch import EnvironWatch
from ..isolation.confinement import confine
from ..isolation.policy import DEFAULT_ISOLATION, Enforcement, Isolation, enforcement
from ..isolation.workers import Workers
from ..record.format import FoundRecord, read_record
from ..settings import variables
from ..storage.paths import BUILDS, SandboxPaths
from ..storage.removal import remove_short_paths
from ..system import features, files
from ..system.writing import replace_file, require_executable
from ..text.arguments import as_program_name
from ..text.display import one_line, quote, say, sounds_secret
from .common import PresentPaths, chosen_sandbox


def run(options: argparse.Namespace) -> int:
    """Return the exit status of the shell or the command."""
    features.require("shell")
    paths = chosen_sandbox(options)
    record = read_record(paths)
    last = record.commands[-1] if record.commands else None
    # Commands inherit none of the machine's secrets, but the test's own had these.
    withheld = (last or record).withheld_env
    passed_on = {name: os.environ[name] for name in withheld if name in os.environ and sounds_secret(name)}
    with contextlib.ExitStack() as stack:
        # An archive drops empty folders. The ceiling in the environment keeps git in without the barrier.
        for folder in (paths.companion, paths.repo):
            os.makedirs(folder, exist_ok=True)
        stack.callback(_remove_links_if_unused, paths)
        stack.enter_context(files.Lock(paths.companion, shared=True))
        present = PresentPaths(paths, record)
        folders = Folders(paths, present.project, real_homes(os.environ))
        environment = stack.enter_context(
            contextlib.closing(Environment(folders, os.getcwd(), EnvironWatch()))
        )
        words = options.command or [os.environ.get("SHELL") or "sh"]
        try:
            launch = environment.prepare(
                Command(
                    _as_the_test_ran(words, record, folders.project, paths.repo),
                    paths.repo,
                    stubs=_refuse_stubbed_names(paths, record),
                    imports_project=any(command.imports_project for command in record.commands),
                ),
                Wishes(
                    [GivenEnv({**passed_on, **(last or record).env})],
                    Clock.described(last.clock) if last and last.clock else None,
                    is_internal=True,
                ),
            )
        except FileNotFoundError:
            # The cure that a test is told, to correct its entry, doesn't apply here.
            raise ValueError(
                f"can't find the program {words[0]!r} on PATH or in {paths.repo}: give its absolute path"
            ) from None
        if not options.command:
            say(f"In {one_line(paths.repo)}, with the test's environment. Leave with `exit`.")
        for word in sorted({word for command in record.commands for word in command.project_files}):
            say(one_line(f"The test's {word} is {os.path.normpath(f'{folders.project}/{word}')}."))
        if passed_on:
            say(one_line(f"With your own values, which may not be the test's: {', '.join(passed_on)}."))
        say(one_line(_not_restored(record, [name for name in withheld if name not in passed_on])))
        isolation = _isolation(record, present)
        confinement = stack.enter_context(contextlib.closing(confine(isolation, folders)))
        # Whatever is typed in a shell may be one of the test's commands, and need what those could read.
        launch = dataclasses.replace(
            launch,
            programs=[*launch.programs, *{present.path(command.args[0]) for command in record.commands}],
            readable=[f"{paths.base}/{BUILDS}"],
        )
        return _run_in_foreground(launch, confinement.workers_for(launch, has_processes=lambda: False))


def _isolation(record: FoundRecord, present: PresentPaths) -> Enforcement | None:
    """Decide how the shell is isolated, and say so. In doubt, it gets the default rules."""
    policy = DEFAULT_ISOLATION if record.isolated or record.problem else None
    how = "with the default rules, since the test's aren't on record"
    if stored := record.isolation:
        how = "as the test was"
        policy = Isolation(
            allow_write=map(present.path, stored.allow_write),
            deny_read=map(present.path, stored.deny_read),
            allow_read=map(present.path, stored.allow_read),
            allow_tcp=stored.allow_tcp,
            allow_signals=stored.allow_signals,
        )
    decided = enforcement(policy, variables.isolation_mode(), say, runners_folder=lambda: None)
    if decided is None:
        say("Not isolated: commands can change your real files.")
    else:
        say(f"Isolated {how}. SKYREACH_ISOLATION=off turns that off.")
        # The record may come from another machine, where these were other people's places.
        if places := decided.writable_places():
            say(one_line(f"Outside the sandbox, commands can write to: {', '.join(places)}"))
    return decided


def _remove_links_if_unused(paths: SandboxPaths) -> None:
    """Remove the sandbox's short paths, unless the test or another shell still needs them."""
    with contextlib.suppress(OSError), files.Lock(paths.companion, wait=False) as lock:
        if lock.held is not False:
            remove_short_paths(paths)


def _refuse_stubbed_names(paths: SandboxPaths, record: FoundRecord) -> str | None:
    """Write a script that refuses to run for each name that the test stubbed, and return their folder.

    A stub's rules ended with its test. Without these, a rerun would reach the real program, and what is real
    behind it.
    """
    names = {name for command in record.commands for name in command.stubs}
    with contextlib.suppress(OSError):
        names.update(os.listdir(f"{paths.companion}/stubs"))  # A stub may be newer than the last command.
    if not names:
        return None
    folder = f"{paths.companion}/refused"
    os.makedirs(folder, exist_ok=True)
    if os.path.islink(folder):
        raise ValueError(f"{folder} is a link, and the kit must write there: remove it")
    for name in names:
        script = f"{folder}/{as_program_name(name, 'a stub on record')}"
        real = shutil.which(name)
        cure = (
            f"To run the real program, give its path: {quote(real)}" if real else "No real one is installed."
        )
        refusal = f"{one_line(name)} was a stub in this test, so it doesn't run here. {cure}"
        replace_file(
            script, os.fsencode(f"#!/bin/sh\nprintf '%s\\n' {quote(refusal)} >&2\nexit 127\n"), 0o755
        )
        require_executable(script)
    return folder


def _as_the_test_ran(words: list[str], record: FoundRecord, project: str, repo: str) -> list[str]:
    """Make words absolute that the test found in the project, such as the file in ``tsx cli/main.ts``.

    Only what an entry found there for the same program counts, so ``rm package.json`` stays in the repo.
    """
    alike = [ran for ran in record.commands if os.path.basename(ran.args[0]) == os.path.basename(words[0])]
    known = {word for ran in alike for word in ran.project_files}
    return [
        new if old in known else old for old, new in zip(words, anchored(words, project, repo), strict=True)
    ]


def _not_restored(record: FoundRecord, names: list[str]) -> str:
    """Return a sentence about what the test's commands had and this shell lacks."""
    if record.problem:
        return f"Not restored: the test's own variables and stubs ({record.problem})."
    stubs = record.commands[-1].stubs if record.commands else []
    missing = [f"the variables {', '.join(names)}"] if names else []
    missing.append(f"the stubs of {', '.join(stubs)} (those names refuse to run)" if stubs else "stubs")
    return f"Not restored: {'; '.join(missing)}."


def _run_in_foreground(launch: Launch, workers: Workers) -> int:
    # Ctrl-C is for the program. A handler, unlike SIG_IGN, isn't inherited.
    previous = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = workers.result_of(lambda: subprocess.call(launch.popen_args, env=launch.env, cwd=launch.cwd))
    except OSError as error:
        raise explain_start_failure(error, launch.argv[0]) from None
    finally:
        signal.signal(signal.SIGINT, previous)
    return status if status >= 0 else 128 - status
