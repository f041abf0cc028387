"""Puts a layout into a new sandbox."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ..context.opened import OpenedSandbox
from ..files.layout import layout_of, plan_of
from ..files.nodes import Node, create_node, finish_folders, set_mode_and_time
from ..files.plan import HOME, Plan
from ..storage.sandbox_paths import SandboxPaths
from ..system import git as system_git

if TYPE_CHECKING:
    from .prepared import Template

__unittest = True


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
    if template and template.image.indexes.keys() and not system_git.INDEX_HOLDS_LSTAT:
        from ..git.private import PrivateGit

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
