"""The environment variables that configure the kit. Blank means unset."""

import os
from collections.abc import Callable
from pathlib import Path

KEEP_VARIABLE = "KEEP_TEST_REPOS"

_YES = ("1", "true", "yes", "on")
_NO = ("0", "false", "no", "off")


def base_folder(project_root: Path, default: str | None = None) -> Path:
    folder = os.environ.get("TEST_REPO_BASE", "")
    if not folder.strip():
        folder = default or ""
    if not folder.strip():
        folder = ".test-repos"
    # CI files and .env files pass "~" on unexpanded.
    return project_root / os.path.expanduser(folder)


def keep_passing(variable: str) -> bool:
    return _choice(variable, _YES + _NO) in _YES


def isolation_mode() -> str:
    return _choice("SKYREACH_ISOLATION", ("auto", "required", "off")) or "auto"


def snapshot_mode() -> str:
    # CI isn't the kit's variable, and some services put their own name in it.
    on_ci = os.environ.get("CI", "").strip().lower() not in ("", *_NO)
    default = "no" if on_ci else "new"
    return _choice("SKYREACH_SNAPSHOTS", ("all", "new", "always", "no")) or default


def _choice(variable: str, valid: tuple[str, ...]) -> str:
    given = os.environ.get(variable, "")
    value = given.strip().lower()
    if value and value not in valid:
        raise ValueError(f"{variable}={given!r} is not valid: unset it, or use one of {', '.join(valid)}")
    return value


def remember_repo_root() -> Callable[[], None]:
    """Return what puts ``REPO_ROOT`` back as it is now."""
    previous = os.environ.get("REPO_ROOT")

    def undo() -> None:
        if previous is None:
            os.environ.pop("REPO_ROOT", None)
        else:
            os.environ["REPO_ROOT"] = previous

    return undo
