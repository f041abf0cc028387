"""Opens a sandbox: makes the build that its layout needs, allocates its folders, and fills them."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..environment.layers import moved_home
from ..environment.watch import EnvironWatch
from ..files.layout import BuildFunction, build_function_of, plan_of
from ..files.nodes import Plan, write_plan
from ..files.tree import working_directory
from ..isolation.policy import enforcement
from ..record.secrets import Secrets
from ..settings import variables
from ..settings.findings import Findings
from ..settings.identity import TestIdentity, runner
from ..settings.keywords import FixedKeywords, LiveSettings, OpenedSandbox
from ..storage import base
from ..storage.paths import BUILDS
from ..storage.removal import remove
from ..system import slashed, writing
from ..system.signals import signals_held
from ..text.display import start_hiding, stop_hiding
from .running import running_test
from .session import Session

if TYPE_CHECKING:
    from ..builds.copies import Template
    from ..builds.finished import Build
    from ..snapshots.redact import Redaction
    from ..snapshots.series import Labels


_DEEPEST_KIT_PATH = 27  # The kit's own files in the companion, with room for a stub's name.
_DEEPEST_GIT_PATH = len("/.git/objects/pack/pack-.pack") + 40
# Opens an empty sandbox for a build, given the test, the project, the base and a title.
OpenForBuild: TypeAlias = Callable[[TestIdentity, str, str, str], tuple[object, Session]]


def open_session(
    setup: FixedKeywords,
    settings: LiveSettings,
    identity: TestIdentity,
    own_rules: list[Redaction],
    labels: Labels | None,
    open_for_build: OpenForBuild,
) -> Session:
    """Make a sandbox with its layout, and return its session. If that fails, nothing is left behind."""
    project = slashed.of(identity.project_root(setup.project_root))
    secrets = Secrets(project, identity.reveals)
    given_base = slashed.of(variables.base_folder(Path(project), setup.base))
    template = _template(setup, settings, identity, project, given_base, open_for_build)
    # Only the paths that the test gave count. A build's programs may have made deeper ones, as in any test.
    deepest = _deepest_path(template.added if template else plan_of(setup.layout), setup.init_git)
    with signals_held() as held:  # An interruption must find either no sandbox, or one that will be closed.
        opened = _allocate(setup, settings, identity, project, given_base, deepest, secrets)
        secrets.locate(opened.paths.repo, opened.paths.home)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(opened.lease.release)
            on_failure.callback(remove, opened.paths)
            on_failure.callback(writing.release, opened.paths)
            # After the allocation, so that the base is as the developer likes.
            if writing.hold_usual(opened.paths):
                os.chmod(opened.paths.repo, 0o755)
            opened = _fill(opened, template, setup.init_git, pause=held.deliver)
            on_failure.pop_all()
        session = Session(opened, settings, secrets, own_rules, labels)
        session.on_close(lambda: writing.release(opened.paths))
        start_hiding(secrets.scrub_message)
        session.on_close(lambda: stop_hiding(secrets.scrub_message))
        if template:
            session.builds.use_copy_of(template.build)
        opened.environ.listen()
        session.on_close(opened.environ.close)
    if template:
        _finish_copy(session, template)
    return session


def build_once(session: Session, function: BuildFunction, open_for_build: OpenForBuild) -> str:
    """Return the repo of the function's build, which this sandbox uses from now on."""
    session.open_paths()
    opened = session.opened
    build = _obtain(
        function, open_for_build, opened.identity, opened.project, opened.given_base, session.findings
    )
    session.builds.use(build)
    return build.paths.repo


def _obtain(
    function: BuildFunction,
    open_for_build: OpenForBuild,
    identity: TestIdentity,
    project: str,
    given_base: str,
    findings: Findings,
) -> Build:
    """Return the function's build. If it has yet to be made, that is done in a new sandbox."""
    # Only now, so that suites without builds don't pay for these.
    from ..builds.once import obtain_build
    from .building import run_build

    open_empty = functools.partial(open_for_build, identity, project, given_base)
    return obtain_build(function, lambda: run_build(function, open_empty), project, given_base, findings)


def _template(
    setup: FixedKeywords,
    settings: LiveSettings,
    identity: TestIdentity,
    project: str,
    given_base: str,
    open_for_build: OpenForBuild,
) -> Template | None:
    """Make the layout's build, if it has one, and return what writes a copy of it."""
    function = build_function_of(setup.layout)
    if function is None:
        return None
    from ..builds.copies import template_for  # Only now, so that other tests don't pay for it.

    findings = Findings(identity, settings.now)
    build = _obtain(function, open_for_build, identity, project, given_base, findings)
    template = template_for(setup.layout, build, project)
    template.warn(getattr(function, "__name__", "build"), findings.warn, again=settings.now().strict)
    return template


def _allocate(
    setup: FixedKeywords,
    settings: LiveSettings,
    identity: TestIdentity,
    project: str,
    given_base: str,
    deepest: int,
    secrets: Secrets,
) -> OpenedSandbox:
    # All that may be refused comes before there is a folder to leave behind.
    keeps_passing = functools.cache(variables.keep_passing)
    keeps_passing(settings.now().keep_on_fail_env)
    enforced = enforcement(
        setup.isolation, variables.isolation_mode(), runner.announce, runner.temporary_folder
    )
    title = identity.function if setup.title is None else str(setup.title)
    suite = str(setup.suite or identity.suite)
    if setup.title or setup.suite or identity.has_generated_name:
        suite, title = secrets.scrub_names(settings.own_env().variables, suite, title)
    paths, lease = base.allocate(given_base, suite, title, deepest)
    test = running_test() or running_test(threading.main_thread())  # The test may have started this thread.
    watch = EnvironWatch(test.environ_at_start if test else None, is_for_build=setup.suite == BUILDS)
    if test and setup.suite != BUILDS:
        watch.set_again = set(test.listener.set_again)
    return OpenedSandbox(
        title=setup.title,
        is_shared=runner.shared_fixture() is not None or (test is None and runner.identify_test() is None),
        plan=plan_of(setup.layout),
        identity=identity,
        paths=replace(
            paths, moved_home=functools.partial(moved_home, paths, project, watch, settings.own_env)
        ),
        lease=lease,
        project=project,
        given_base=given_base,
        start_folder=working_directory() or project,
        environ=watch,
        enforcement=enforced,
        keeps_passing=keeps_passing,
        owner_pid=os.getpid(),
    )


def _fill(
    opened: OpenedSandbox, template: Template | None, init_git: bool, pause: Callable[[], None]
) -> OpenedSandbox:
    """Write the files. Return the sandbox with the plan of what is now on disk.

    ``template`` is for a layout from a build. ``pause`` is called between files, and may raise.
    """
    paths = opened.paths
    if template:
        plan = template.write(paths, pause)
    else:
        plan = write_plan(opened.plan, paths.repo, paths.home, pause)
    if init_git and ".git" not in plan.repo:
        from ..git.seed import seed_repository  # Only now, so that other tests don't pay for it.

        seed_repository(paths.repo, plan, opened.project, opened.start_folder)
    return opened._replace(plan=plan)


def _finish_copy(session: Session, template: Template) -> None:
    """Do the part of a build's copy that takes commands. If that fails, close the sandbox."""
    try:
        if refreshed := template.finish(session.opened.paths, lambda args: session.launcher().ask_git(args)):
            record = session.reporter.journal().record
            record.layout = record.layout | refreshed
    except BaseException:
        session.close()
        raise


def export_repo_root(session: Session) -> variables.RepoRootChange:
    """Set ``REPO_ROOT`` in this process to the sandbox's repo, until the sandbox closes."""
    change = variables.RepoRootChange(session.opened.paths.repo)
    session.on_close(change.undo)
    return change


def _deepest_path(plan: Plan, init_git: bool) -> int:
    """Return the most characters that any path of the sandbox adds to the repo's."""
    return max(
        _DEEPEST_KIT_PATH,
        len("/") + max(map(len, plan.repo), default=0),
        len(".kit/home/") + max(map(len, plan.home), default=0),
        _DEEPEST_GIT_PATH if init_git else 0,
    )
