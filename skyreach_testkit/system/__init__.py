"""Thin layers over the operating system and the interpreter. Start with ``writing.py``."""
