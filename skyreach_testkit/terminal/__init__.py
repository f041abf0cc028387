"""The terminal of ``tty=True``: the device, its screen and its keys. Start with ``emulator.py``."""
