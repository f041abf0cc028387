"""Thin layers over the operating system and the interpreter. Start with ``slashed.py``.

Where systems differ, a file here is the interface, and takes its names from ``posix/`` or ``windows/``.
Nothing above this folder asks which system it runs on.
"""
