"""The machine's real clocks. Tools like freezegun replace the usual functions of ``time``.

``monotonic`` gives seconds for deadlines. With a stopped ``time.monotonic``, no timeout would fire.
``wall_ns`` gives the real time, for the names and ages of sandboxes.
"""

import sys

if sys.platform == "win32":
    from .windows.clocks import monotonic, wall_ns
else:
    from .posix.clocks import monotonic, wall_ns

__all__ = ["monotonic", "wall_ns"]
