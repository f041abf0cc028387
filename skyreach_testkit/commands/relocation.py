"""Translates a record's paths for a sandbox that was copied, perhaps from another machine."""

from __future__ import annotations

import os

from ..sandbox.kept import Record
from ..sandbox.place import Place
from .common import project_root


class Relocation:
    def __init__(self, place: Place, record: Record) -> None:
        self.project = record.project if os.path.isdir(record.project) else str(project_root())
        self._moves = [(record.repo, place.repo), (record.project, self.project)]

    def path(self, text: str) -> str:
        for old, new in self._moves:
            if old and (
                text == old or any(f"{old}{sign}" in text for sign in "/.") or text.endswith(f"={old}")
            ):
                return text.replace(old, new)
        return text
