"""Allocates a sandbox's folders and fills them."""

import contextlib
import os
from pathlib import Path

from .. import settings as variables
from ..files.nodes import write_nodes
from ..isolation.confinement import enforcement
from ..launch.environ_watch import EnvironWatch
from ..record.secrets import Secrets
from ..storage import base
from ..storage.removal import remove
from ..system import umask
from . import git_seed
from .options import LiveSettings, Setup
from .origin import Origin
from .session import Session
from .site import Site, working_directory
from .snapshotting import Labels

__unittest = True

_DEEPEST_KIT_PATH = 27  # The kit's own files in the companion, with room for a stub's name.


def open_session(
    setup: Setup, settings: LiveSettings, origin: Origin, labels: Labels | None, *, exports_root: bool
) -> Session:
    """With ``exports_root``, this process has REPO_ROOT set to the repo while the sandbox is open."""
    project = str(origin.project_root(setup.project_root))
    secrets = Secrets(project, origin.reveals)
    site = _allocate(setup, settings, origin, project, secrets)
    secrets.locate(site.place.repo, site.place.home)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(site.lease.release)
        on_failure.callback(remove, site.place)
        on_failure.callback(umask.release, site.place)
        if umask.hold_usual(site.place):  # After the allocation, so that the base is as the developer likes.
            os.chmod(site.place.repo, 0o755)
        _fill(site)
        on_failure.pop_all()
    session = Session(site, settings, secrets, labels)
    session.on_close(lambda: umask.release(site.place))
    site.environ.listen()
    session.on_close(site.environ.close)
    if exports_root:
        session.on_close(variables.remember_repo_root())
        os.environ["REPO_ROOT"] = site.place.repo
    return session


def _allocate(setup: Setup, settings: LiveSettings, origin: Origin, project: str, secrets: Secrets) -> Site:
    # All that may be refused comes before there is a folder to leave behind.
    keep_variable = settings.now().keep_on_fail_env
    keeps_passing = variables.keep_passing(keep_variable)
    enforced = enforcement(setup.isolation)
    given_base = str(variables.base_folder(Path(project), setup.base))
    title = origin.function if setup.title is None else str(setup.title)
    suite = str(setup.suite or origin.suite)
    if setup.title or setup.suite or origin.has_generated_name:
        suite, title = secrets.scrub_names(settings.env(), suite, title)
    place, lease = base.allocate(given_base, suite, title, _deepest_path(setup))
    return Site(
        setup=setup,
        origin=origin,
        place=place,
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


def _deepest_path(setup: Setup) -> int:
    """The most that any path adds to the repo's."""
    plan = setup.layout._plan
    return max(
        _DEEPEST_KIT_PATH,
        len("/") + plan.deepest_in_repo,
        len(".kit/home/") + plan.deepest_in_home,
        git_seed.DEEPEST_PATH if setup.init_git else 0,
    )


def _fill(site: Site) -> None:
    place = site.place
    plan = site.setup.layout._plan
    write_nodes(place.repo, plan.repo)
    if plan.home:
        os.mkdir(place.home, 0o700)
        write_nodes(place.home, plan.home)
    if site.setup.init_git:
        git_seed.seed_repository(place.repo, plan, site.project, site.start_folder)
