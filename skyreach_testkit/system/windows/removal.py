"""Deletes a tree on Windows.

``shutil.rmtree`` does the walking, since it removes a junction or a link without entering it. This file adds
what that gives up on: read-only files, and files that are still open for a moment.
"""

import os
import shutil
import sys
import time
from collections.abc import Callable

from . import clocks, files, slashed

assert sys.platform == "win32"

# Access is denied, the file is open elsewhere, or the folder still lists a deleted file that is open.
_MAY_PASS = (5, 32, 145)


def remove(folder: str, name: str) -> list[str]:
    """Remove an entry of a real folder, with all that is in it. Return a line for each thing that stays."""
    if files.is_link(folder):
        return [f"{folder} is not a real folder"]
    # The name is added last, since Windows would make "a." into "a", which is another entry.
    path = os.path.join(files.unlimited(folder), name)
    deadline = clocks.monotonic() + files.PATIENCE
    while errors := _try_to_remove(path):
        if clocks.monotonic() > deadline or any(e.winerror not in _MAY_PASS for e in errors.values()):
            break
        time.sleep(0.02)
    holding_others = {os.path.dirname(each) for each in errors}
    return [f"{slashed.of(at)}: {e.strerror}" for at, e in errors.items() if at not in holding_others]


def _try_to_remove(top: str) -> dict[str, OSError]:
    """Go through the tree once, and return the error for each path that stays."""
    errors: dict[str, OSError] = {}

    def on_error(function: Callable[..., object], path: str, error: BaseException) -> None:
        try:
            if function in (os.unlink, os.rmdir) and isinstance(error, PermissionError):
                files.remove_if_read_only(function, path, error)
            else:
                raise error
        except FileNotFoundError:
            pass
        except OSError as lasting:
            errors[path] = lasting

    try:
        if files.is_link(top) or not os.path.isdir(top):
            os.unlink(top)
        elif sys.version_info >= (3, 12):
            shutil.rmtree(top, onexc=on_error)
        else:
            shutil.rmtree(top, onerror=lambda function, path, info: on_error(function, path, info[1]))
    except OSError as error:
        on_error(os.unlink, top, error)
    except RecursionError:
        errors[top] = OSError(0, "its folders are nested too deeply for this version of Python")
    return errors
