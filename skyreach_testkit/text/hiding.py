"""Keeps secrets out of all text that is prepared for people to read.

``display.py`` and ``diff.py`` call ``hidden`` before they cut or escape anything, since a piece of a secret
can't be recognised afterwards. So no message can forget to. What is secret is not decided here.
"""

import threading
from collections.abc import Callable
from typing import TypeAlias

Hider: TypeAlias = Callable[[str], str]

_hiders: dict[Hider, bool] = {}  # With whether each is still needed.
_lock = threading.Lock()


def hidden(text: str) -> str:
    """Return the text without the secrets that are known now."""
    for hide in _hiders:
        text = hide(text)
    return text


def start_hiding(hide: Hider) -> None:
    """Pass all text for people through this function from now on."""
    global _hiders
    with _lock:
        # A new dict, since another thread may be going through the old one.
        _hiders = {**{other: True for other, is_needed in _hiders.items() if is_needed}, hide: True}


def stop_hiding(hide: Hider) -> None:
    """Let the function go when the next one starts. Until then, a late message may still need it."""
    with _lock:
        _hiders[hide] = False
