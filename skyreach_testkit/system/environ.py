"""What this system's programs expect of their variables: how names compare, and which name the home."""

import sys

if sys.platform == "win32":
    from .windows.environ import (
        GIT_CONFIG,
        HOME_FOLDERS,
        HOME_NAMES,
        PINS,
        REQUIRED_NAMES,
        TOOL_HOMES,
        USER_SITES,
        canonical,
        default_user_base,
        home_named_by,
        home_variables,
        new_variables,
        user_id,
    )
else:
    from .posix.environ import (
        GIT_CONFIG,
        HOME_FOLDERS,
        HOME_NAMES,
        PINS,
        REQUIRED_NAMES,
        TOOL_HOMES,
        USER_SITES,
        canonical,
        default_user_base,
        home_named_by,
        home_variables,
        new_variables,
        user_id,
    )

__all__ = [
    "GIT_CONFIG",
    "HOME_FOLDERS",
    "HOME_NAMES",
    "PINS",
    "REQUIRED_NAMES",
    "TOOL_HOMES",
    "USER_SITES",
    "canonical",
    "default_user_base",
    "home_named_by",
    "home_variables",
    "new_variables",
    "user_id",
]
