"""What only a sandbox that runs commands needs. An empty test never builds it."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..isolation.confinement import Confinement
from ..isolation.policy import Enforcement
from ..launch.context import Context
from ..launch.toolchains import lend_tool_versions
from ..process.runner import Runner
from ..record.journal import Journal
from ..storage.place import Place

if TYPE_CHECKING:
    from ..stubs.server import StubServer


def furnish(place: Place, project: str, start_folder: str) -> Context:
    """Make the private folders and the short link. ``place.unlink_tmp()`` undoes the link."""
    for folder in (place.home, place.tmp):
        if not os.path.isdir(folder):
            os.mkdir(folder, 0o700)
    lend_tool_versions(place.home)
    return Context(
        repo=place.repo,
        home=place.home,
        tmp=place.link_tmp(),
        private=place.companion,
        project=project,
        start_folder=start_folder,
    )


class Workshop:
    def __init__(
        self, place: Place, project: str, start_folder: str, enforcement: Enforcement | None, journal: Journal
    ) -> None:
        self._place = place
        self.context = furnish(place, project, start_folder)
        self.confinement = Confinement(enforcement, self.context)
        self.runner = Runner(place.marker, self.confinement, journal)
        self.stubs: StubServer | None = None

    def close(self) -> None:
        try:
            self.runner.close()
        finally:
            if self.stubs is not None:
                self.stubs.close()
            self._place.unlink_tmp()
