"""Allocates a sandbox's folders and fills them."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..environment.watch import EnvironWatch
from ..files.layout import build_function_of, layout_of, plan_of
from ..files.nodes import HOME, Node, Plan, create_node, finish_folders, set_mode_and_time
from ..isolation.confinement import enforcement
from ..record.secrets import Secrets
from ..settings import variables
from ..settings.findings import Findings
from ..settings.identity import TestIdentity, working_directory
from ..settings.keywords import LiveSettings, OpenedSandbox, Setup
from ..storage import base
from ..storage.paths import BUILDS, SandboxPaths
from ..storage.removal import remove
from ..system import conventions, slashed, writing
from ..system.signals import signals_held
from ..text.display import start_hiding, stop_hiding
from .session import Session

if TYPE_CHECKING:
    from ..builds.copies import Template
    from ..builds.finished import Build
    from ..snapshots.redact import Redaction
    from ..snapshots.series import Labels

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
            on_failure.callback(writing.release, opened.paths)
            # After the allocation, so that the base is as the developer likes.
            if writing.hold_usual(opened.paths):
                os.chmod(opened.paths.repo, 0o755)
            opened = fill(opened, template, pause=held.deliver)
            on_failure.pop_all()
        session = Session(opened, settings, secrets, own_rules, labels)
        session.on_close(lambda: writing.release(opened.paths))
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
    from ..builds.copies import image_of
    from .building import obtain_build  # Only now, so that other tests don't pay for these.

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


# Puts a layout into a new sandbox.


def fill(opened: OpenedSandbox, template: Template | None, pause: Callable[[], None]) -> OpenedSandbox:
    """Write the files. Return the sandbox with the layout that is now on disk, whatever the test's was.

    ``template`` is for a layout from a build. ``pause`` is called between files, and may raise.
    """
    paths = opened.paths
    plan = plan_of(opened.setup.layout) if template is None else template.plan_for(paths)
    if plan.home or plan.links_to_home or (template and HOME in template.top_folders):
        os.mkdir(paths.home, 0o700)
    plan = _with_exact_modes(_with_links_to_home(plan, paths), paths)
    if template is None:
        _create(paths, plan, set(), pause)
    else:
        plan = _copy(paths, plan, template, pause)
    finish_folders(paths.repo, plan.repo)
    finish_folders(paths.home, plan.home)
    if template and template.image.indexes.keys() and not conventions.INDEX_HOLDS_LSTAT:
        from ..git.seed import PrivateGit

        git = PrivateGit(opened.project, opened.start_folder)
        template.image.indexes.refresh(plan.nodes, lambda key: _path(paths, key), git)
    if opened.setup.init_git and ".git" not in plan.repo:
        from ..git.seed import seed_repository  # Only now, so that other tests don't pay for it.

        seed_repository(paths.repo, plan, opened.project, opened.start_folder)
    for area, node in template.top_folders.items() if template else ():
        set_mode_and_time(_path(paths, area), node)
    return opened._replace(setup=opened.setup._replace(layout=layout_of(plan)))


def _with_links_to_home(plan: Plan, paths: SandboxPaths) -> Plan:
    home = os.fsencode(paths.home)
    links = plan.links_to_home.items()
    return plan.replacing({key: Node("link", home + link.data.removeprefix(b"~")) for key, link in links})


def _with_exact_modes(plan: Plan, paths: SandboxPaths) -> Plan:
    """Apply a umask that the test chose to the plan, so that the record has the files' true modes."""
    allowed = os.stat(paths.repo).st_mode  # The repo was made under that umask.
    if allowed & 0o755 == 0o755:
        return plan
    usual = {key: node for key, node in plan.nodes.items() if node.kind == "file" and node.exact_mode is None}
    return plan.replacing({key: replace(node, exact_mode=node.mode & allowed) for key, node in usual.items()})


def _create(paths: SandboxPaths, plan: Plan, left_out: set[str], pause: Callable[[], None]) -> None:
    for key, node in plan.nodes.items():
        if key not in left_out:
            pause()
            create_node(_path(paths, key), node)


def _copy(paths: SandboxPaths, plan: Plan, template: Template, pause: Callable[[], None]) -> Plan:
    """Write a build's copy, and return its plan. Git's indexes come last, since they describe the rest."""
    indexes = template.image.indexes
    old = indexes.keys()
    _create(paths, plan, old, pause)
    new = indexes.for_copy(plan.nodes, lambda key: _path(paths, key))
    for key, node in new.items():
        create_node(_path(paths, key), node)
    if template.names_short_link:
        os.mkdir(paths.tmp, 0o700)
        paths.make_short_link()
    return Plan({key: node for key, node in plan.nodes.items() if key not in old} | new)


def _path(paths: SandboxPaths, key: str) -> str:
    return paths.home + key[1:] if key.startswith(HOME) else paths.repo + key[1:]
