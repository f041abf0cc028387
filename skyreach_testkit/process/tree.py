"""The names of ``system/trees.py`` that other folders still import from here."""

from ..system.trees import can_list_processes, end_processes, has_exited

__all__ = ["can_list_processes", "end_processes", "has_exited"]
