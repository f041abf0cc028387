"""Translates a record's paths for a sandbox that was copied, perhaps from another machine."""

from __future__ import annotations

import os
import re

from ..record.reader import Record
from ..storage.place import Place
from .common import project_root


class Relocation:
    def __init__(self, place: Place, record: Record) -> None:
        self.project = record.project if os.path.isdir(record.project) else str(project_root())
        # The repo comes first, since it is usually inside the project.
        self._moves = {record.repo: place.repo, record.project: self.project}

    def path(self, text: str) -> str:
        # Whole folders only: a project at /app has nothing to do with /srv/app or /apple.
        old = "|".join(map(re.escape, self._moves))
        return re.sub(rf"(?<![\w.-])(?=/)({old})(?=(\.kit)?(?![\w.-]))", lambda m: self._moves[m[1]], text)
