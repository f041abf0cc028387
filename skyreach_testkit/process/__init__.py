"""One running program: its streams, its result and its ending. Start with ``job.py``."""
