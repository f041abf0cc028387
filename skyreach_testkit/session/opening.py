"""Allocates a sandbox's folders and fills them."""

import contextlib
import os
from pathlib import Path

from ..context import variables
from ..context.identity import TestIdentity, working_directory
from ..context.opened import OpenedSandbox
from ..context.settings import LiveSettings, Setup
from ..files.layout import plan_of
from ..files.nodes import write_nodes
from ..git import seed as git_seed
from ..isolation.confinement import enforcement
from ..launch.environ_watch import EnvironWatch
from ..record.secrets import Secrets
from ..snapshots.redact import Redaction
from ..snapshots.series import Labels
from ..storage import base
from ..storage.removal import remove
from ..system import umask
from ..system.signals import signals_held
from .session import Session

__unittest = True

_DEEPEST_KIT_PATH = 27  # The kit's own files in the companion, with room for a stub's name.


def open_session(
    setup: Setup,
    settings: LiveSettings,
    identity: TestIdentity,
    own_rules: list[Redaction],
    labels: Labels | None,
) -> Session:
    """Make a sandbox with its layout, and return its session. If that fails, nothing is left behind."""
    project = str(identity.project_root(setup.project_root))
    secrets = Secrets(project, identity.reveals)
    with signals_held():  # An interruption must find either no sandbox, or one that will be closed.
        opened = _allocate(setup, settings, identity, project, secrets)
        secrets.locate(opened.paths.repo, opened.paths.home)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(opened.lease.release)
            on_failure.callback(remove, opened.paths)
            on_failure.callback(umask.release, opened.paths)
            # After the allocation, so that the base is as the developer likes.
            if umask.hold_usual(opened.paths):
                os.chmod(opened.paths.repo, 0o755)
            _fill(opened)
            on_failure.pop_all()
        session = Session(opened, settings, secrets, own_rules, labels)
        session.on_close(lambda: umask.release(opened.paths))
        opened.environ.listen()
        session.on_close(opened.environ.close)
        return session


def _allocate(
    setup: Setup, settings: LiveSettings, identity: TestIdentity, project: str, secrets: Secrets
) -> OpenedSandbox:
    # All that may be refused comes before there is a folder to leave behind.
    keep_variable = settings.now().keep_on_fail_env
    keeps_passing = variables.keep_passing(keep_variable)
    enforced = enforcement(setup.isolation, variables.isolation_mode())
    given_base = str(variables.base_folder(Path(project), setup.base))
    title = identity.function if setup.title is None else str(setup.title)
    suite = str(setup.suite or identity.suite)
    if setup.title or setup.suite or identity.has_generated_name:
        suite, title = secrets.scrub_names(settings.env(), suite, title)
    paths, lease = base.allocate(given_base, suite, title, _deepest_path(setup))
    return OpenedSandbox(
        setup=setup,
        identity=identity,
        paths=paths,
        lease=lease,
        project=project,
        given_base=given_base,
        start_folder=working_directory() or project,
        environ=EnvironWatch(),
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


def _deepest_path(setup: Setup) -> int:
    """Return the most characters that any path of the sandbox adds to the repo's."""
    plan = plan_of(setup.layout)
    return max(
        _DEEPEST_KIT_PATH,
        len("/") + plan.deepest_in_repo,
        len(".kit/home/") + plan.deepest_in_home,
        git_seed.DEEPEST_PATH if setup.init_git else 0,
    )


def _fill(opened: OpenedSandbox) -> None:
    paths = opened.paths
    plan = plan_of(opened.setup.layout)
    write_nodes(paths.repo, plan.repo)
    if plan.home:
        os.mkdir(paths.home, 0o700)
        write_nodes(paths.home, plan.home)
    if opened.setup.init_git:
        git_seed.seed_repository(paths.repo, plan, opened.project, opened.start_folder)
