"""How this system names programs, finds them, and gives them their arguments."""

import sys

if sys.platform == "win32":
    from .windows.programs import (
        DEFAULT_PATH,
        NOT_EXECUTABLE,
        START_FAILURES,
        entries_of,
        file_names,
        is_about,
        is_executable,
        link_for_list,
        name_of,
        popen_args,
        python_folders,
    )
else:
    from .posix.programs import (
        DEFAULT_PATH,
        NOT_EXECUTABLE,
        START_FAILURES,
        entries_of,
        file_names,
        is_about,
        is_executable,
        link_for_list,
        name_of,
        popen_args,
        python_folders,
    )

__all__ = [
    "DEFAULT_PATH",
    "NOT_EXECUTABLE",
    "START_FAILURES",
    "entries_of",
    "file_names",
    "is_about",
    "is_executable",
    "link_for_list",
    "name_of",
    "popen_args",
    "python_folders",
]
