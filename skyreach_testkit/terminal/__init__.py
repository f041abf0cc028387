"""The terminal of ``tty=True``: its screen and its keyboard. Start with ``emulator.py``."""
