"""The sandbox of a ``with`` block, from its opening to its end."""

from .session import Session, end_block

__all__ = ["begin_block", "end_block"]


def begin_block(session: Session, manager: object) -> None:
    """Take note of a sandbox that ``manager.__enter__`` has opened."""
