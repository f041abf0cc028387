"""One open sandbox: opening it, launching its commands, reporting, ending. Start with ``session.py``."""
