"""A terminal's settings, as far as typing depends on them."""

from typing import NamedTuple


class Mode(NamedTuple):
    """What the terminal itself does with input, before the program reads it."""

    is_raw: bool = True
    echoes: bool = False
    returns_end_lines: bool = False
    signal_keys: bytes = b""  # Usually Ctrl-C, Ctrl-\ and Ctrl-Z.
    signals_discard_input: bool = False
    resume_key: bytes = b""  # Usually Ctrl-Q, which undoes Ctrl-S.
