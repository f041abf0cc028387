"""Allocates a sandbox's folders and fills them."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..context import variables
from ..context.findings import Findings
from ..context.identity import TestIdentity, working_directory
from ..context.opened import OpenedSandbox
from ..context.settings import LiveSettings, Setup
from ..files.layout import build_function_of, plan_of
from ..files.plan import Plan
from ..isolation.confinement import enforcement
from ..launch.environ_watch import EnvironWatch
from ..record.secrets import Secrets
from ..storage import base
from ..storage.naming import BUILDS
from ..storage.removal import remove
from ..system import slashed, umask
from ..system.signals import signals_held
from ..text.hiding import start_hiding, stop_hiding
from .filling import fill
from .session import Session

if TYPE_CHECKING:
    from ..builds.finished import Build
    from ..snapshots.redact import Redaction
    from ..snapshots.series import Labels
    from .prepared import Template

__unittest = True

_DEEPEST_KIT_PATH = 27  # The kit's own files in the companion, with room for a stub's name.
_DEEPEST_GIT_PATH = len("/.git/objects/pack/pack-.pack") + 40
# Opens an empty sandbox for a build, given the test, the project, the base and a title.
OpenForBuild: TypeAlias = Callable[[TestIdentity, str, str, str], tuple[object, Session]]


def open_session(
    setup: Setup,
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
    template, needs = _prepare(setup, settings, identity, project, given_base, open_for_build)
    # Only the paths that the test gave count. A build's programs may have made deeper ones, as in any test.
    deepest = _deepest_path(template.added if template else plan_of(setup.layout), setup.init_git)
    with signals_held() as held:  # An interruption must find either no sandbox, or one that will be closed.
        opened = _allocate(setup, settings, identity, project, given_base, deepest, secrets)
        secrets.locate(opened.paths.repo, opened.paths.home)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(opened.lease.release)
            on_failure.callback(remove, opened.paths)
            on_failure.callback(umask.release, opened.paths)
            # After the allocation, so that the base is as the developer likes.
            if umask.hold_usual(opened.paths):
                os.chmod(opened.paths.repo, 0o755)
            opened = fill(opened, template, pause=held.deliver)
            on_failure.pop_all()
        session = Session(opened, settings, secrets, own_rules, labels)
        session.on_close(lambda: umask.release(opened.paths))
        secrets.notice(os.environ)
        start_hiding(secrets.scrub_message)
        session.on_close(lambda: stop_hiding(secrets.scrub_message))
        for build in needs:
            session.builds.use(build)
        opened.environ.listen()
        session.on_close(opened.environ.close)
        return session


def _prepare(
    setup: Setup,
    settings: LiveSettings,
    identity: TestIdentity,
    project: str,
    given_base: str,
    open_for_build: OpenForBuild,
) -> tuple[Template | None, list[Build]]:
    """Make the layout's build, if it has one. Return its files, and the other builds that those may name."""
    function = build_function_of(setup.layout)
    if function is None:
        return None, []
    from .building import obtain_build  # Only now, so that other tests don't pay for these.
    from .prepared import image_of

    findings = Findings(identity, settings.now)
    open_new = functools.partial(open_for_build, identity, project, given_base)
    build = obtain_build(function, open_new, project=project, given_base=given_base, findings=findings)
    template = image_of(build.paths).template(setup.layout)
    template.warn(getattr(function, "__name__", "build"), findings.warn, again=settings.now().strict)
    return template, build.needs


def _allocate(
    setup: Setup,
    settings: LiveSettings,
    identity: TestIdentity,
    project: str,
    given_base: str,
    deepest: int,
    secrets: Secrets,
) -> OpenedSandbox:
    # All that may be refused comes before there is a folder to leave behind.
    keep_variable = settings.now().keep_on_fail_env
    keeps_passing = variables.keep_passing(keep_variable)
    enforced = enforcement(setup.isolation, variables.isolation_mode())
    title = identity.function if setup.title is None else str(setup.title)
    suite = str(setup.suite or identity.suite)
    if setup.title or setup.suite or identity.has_generated_name:
        suite, title = secrets.scrub_names(settings.own_env().variables, suite, title)
    paths, lease = base.allocate(given_base, suite, title, deepest)
    return OpenedSandbox(
        setup=setup,
        identity=identity,
        paths=paths,
        lease=lease,
        project=project,
        given_base=given_base,
        start_folder=working_directory() or project,
        environ=EnvironWatch(is_for_build=setup.suite == BUILDS),
        enforcement=enforced,
        keep_variable=keep_variable,
        keeps_passing=keeps_passing,
        owner_pid=os.getpid(),
    )


def export_repo_root(session: Session) -> variables.RepoRootChange:
    """Set ``REPO_ROOT`` in this process to the sandbox's repo, until the sandbox closes."""
    change = variables.RepoRootChange(session.opened.paths.repo)
    session.on_close(change.undo)
    return change


def _deepest_path(plan: Plan, init_git: bool) -> int:
    """Return the most characters that any path of the sandbox adds to the repo's."""
    return max(
        _DEEPEST_KIT_PATH,
        len("/") + plan.deepest_in_repo,
        len(".kit/home/") + plan.deepest_in_home,
        _DEEPEST_GIT_PATH if init_git else 0,
    )
