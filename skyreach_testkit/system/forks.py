"""Hooks around ``os.fork``. Windows has no fork, so there they are never called."""

import sys

if sys.platform == "win32":

    def register_at_fork(**hooks: object) -> None:
        pass
else:
    from os import register_at_fork

__all__ = ["register_at_fork"]
