"""Trees of files: describing, writing and comparing them. Start with ``layout.py``."""
