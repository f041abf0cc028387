"""Work that is done once and shared by many tests. Start with ``once.py``."""
