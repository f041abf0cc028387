"""The variables that the kit sets in place of the machine's, and how they give way to the test's own.

Tools read several variables for one thing, so a pin could defeat a different variable that the test has set:
``LC_ALL`` beats ``LANG``. ``_GROUPS`` has each such case, except for the home's.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, TypeAlias

from ..system import conventions, slashed
from .toolchains import XDG_FOLDERS

Changes: TypeAlias = dict[str, str | None]  # None unsets a variable.

# Menus ignore the arrow keys on a dumb terminal, most programs show no colour, and git ignores VISUAL.
CAPABLE_TERMINAL = "xterm"
_TEMP_NAMES = ("TMPDIR", "TMP", "TEMP")
_LOCALE_NAMES = """
    LANG LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES LC_MONETARY LC_NAME
    LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME
"""
_COLOUR_NAMES = """
    NO_COLOR FORCE_COLOR TERM COLORTERM CLICOLOR CLICOLOR_FORCE PY_COLORS PYTHON_COLORS CARGO_TERM_COLOR
    TTY_COMPATIBLE GH_FORCE_TTY
"""


def private_folders(repo: str, home: str, tmp: str) -> dict[str, str]:
    """Return the variables that name the sandbox's own folders."""
    return {
        "REPO_ROOT": slashed.native(repo),
        **_home_at(home),
        **dict.fromkeys(("XDG_RUNTIME_DIR", *_TEMP_NAMES), slashed.native(tmp)),
        # A suite that runs inside the sandbox can't write to the project's base.
        "TEST_REPO_BASE": slashed.native(f"{tmp}/repos"),
    }


def _home_at(home: str) -> dict[str, str]:
    """Return the variables that name this home, and the folders in it."""
    xdg = {name: slashed.native(f"{home}/{folder}") for name, folder in XDG_FOLDERS.items()}
    return {**conventions.home_variables(home), **xdg}


FOLDER_NAMES = frozenset(private_folders("", "", ""))
# Suites clear these to keep a program from the developer's repository and settings, as their pins do.
GUARD_NAMES = frozenset({"REPO_ROOT", "TEST_REPO_BASE", "GIT_CEILING_DIRECTORIES", "GIT_CONFIG_SYSTEM"})


class _Group(NamedTuple):
    """Variables that decide one thing, and what becomes of its pins when the test sets one of them."""

    when_set: Collection[str]
    when_unset: Collection[str]
    changes: Callable[[str | None], Mapping[str, str | None]]  # It is given the test's value.


_GROUPS = (
    _Group(_LOCALE_NAMES.split(), ["LANG"], lambda _: {"LC_ALL": None}),
    _Group(
        _COLOUR_NAMES.split(),
        ["NO_COLOR"],
        lambda _: {"NO_COLOR": None, "FORCE_COLOR": None, "TERM": CAPABLE_TERMINAL},
    ),
    _Group(["VISUAL"], [], lambda _: {"EDITOR": None, "TERM": CAPABLE_TERMINAL}),
    # In the reverse of the order in which Python tries them, so that the one that it would take decides.
    _Group(["TMP"], [], lambda folder: dict.fromkeys(_TEMP_NAMES, folder)),
    _Group(["TEMP"], [], lambda folder: dict.fromkeys(_TEMP_NAMES, folder)),
    _Group(["TMPDIR"], ["TMPDIR"], lambda folder: dict.fromkeys(_TEMP_NAMES, folder)),
)


def giving_way_to(chosen: Mapping[str, str | None], pins: Mapping[str, str]) -> Changes:
    """Return the changes to the pins that these variables of the test's call for."""
    changes = _following_the_home(chosen, pins)
    for group in _GROUPS:
        for name, value in chosen.items():
            if (name, value) == ("FORCE_COLOR", "0"):
                continue  # It asks for what the pins give. Alone, it would turn colour on in rich.
            if name in (group.when_unset if value is None else group.when_set):
                changes.update(group.changes(value))
    return changes


def _following_the_home(chosen: Mapping[str, str | None], pins: Mapping[str, str]) -> Changes:
    """Return the changes by which all of the home's variables follow the one that the test has set.

    If it unsets one of Windows' names for the home, the others stay, or programs would find the real home.
    """
    changes: Changes = {}
    if "HOME" in chosen and not chosen["HOME"]:
        changes.update(dict.fromkeys(XDG_FOLDERS))
    for name in conventions.HOME_NAMES:
        if chosen.get(name) and (home := conventions.home_named_by(name, {**pins, **chosen})):
            changes.update(_home_at(home))
    return changes
