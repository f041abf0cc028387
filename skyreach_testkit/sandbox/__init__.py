"""A repo of its own on disk, from allocation to its end. Start with ``session.py``."""
