"""The terminal that a program gets with ``tty=True``. Start with ``pty.py``."""
