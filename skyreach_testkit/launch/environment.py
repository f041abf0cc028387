"""The layers of a command's environment, each of which beats the one before.

They are: what is inherited; what is pinned, so that every machine gives the same world; what the test has
set in ``os.environ``; and its ``env`` settings.
"""

import fnmatch
import os
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ..text.arguments import StrPath, as_word
from .environ_watch import EnvironWatch
from .inheritance import Inheritance
from .toolchains import XDG_FOLDERS
from .unset import PROFILES, is_glob

Overrides: TypeAlias = Mapping[str, StrPath | None]

_LOCALE = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"  # macOS 13 has no C.UTF-8.
PINNED = {
    # FORCE_COLOR=0 alone turns colour on in Python 3.13 and rich; all three together turn it off.
    "FORCE_COLOR": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "TZ": "UTC",
    "LANG": _LOCALE,
    "LC_ALL": _LOCALE,
    "PAGER": "cat",
    "EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ATTR_NOSYSTEM": "1",
}
# The kit's own git must stay in the sandbox whatever the test has set. These only say who commits, and when.
_SAFE_FOR_OWN_GIT = ("GIT_AUTHOR_", "GIT_COMMITTER_", "TZ")


@dataclass(frozen=True)
class Layered:
    """One command's variables."""

    env: dict[str, str]
    overrides: dict[str, str | None]  # What the test set by which they differ from any sandbox's.


class Environment:
    """Works out the variables of one sandbox's commands."""

    def __init__(
        self, watch: EnvironWatch, inheritance: Inheritance, tools: Callable[[], Sequence[str]]
    ) -> None:
        """``tools`` gives the folders that follow those of the inherited ``PATH``."""
        self._watch = watch
        self._inheritance = inheritance
        self._tools = tools

    def inherited(self, environ: Mapping[str, str], chosen: Collection[str] = ()) -> dict[str, str]:
        env = self._inheritance.select(environ, chosen)
        # Last, so that a command's children find what the kit finds, and no name changes its meaning.
        path = env.get("PATH", os.defpath)
        tools = [folder for folder in self._tools() if folder not in path.split(os.pathsep)]
        env["PATH"] = joined(path, *tools)
        return env

    def layered(
        self,
        pinned: Mapping[str, str],
        given: Mapping[str, str],
        overrides: Mapping[str, str | None],
        *,
        internal: bool,
    ) -> Layered:
        """Combine the layers into one command's variables.

        ``given`` follows from the command's own keywords, such as ``cwd``, so it beats ``os.environ``.
        """
        environ = dict(os.environ)
        chosen = self._watch.chosen(environ) - given.keys()
        if internal:
            chosen = {name for name in chosen if name.startswith(_SAFE_FOR_OWN_GIT)}
        parent = self.inherited(environ, chosen)
        for glob in filter(is_glob, overrides):  # A glob removes only what came from os.environ.
            parent = {name: value for name, value in parent.items() if not fnmatch.fnmatchcase(name, glob)}
        all_overrides: dict[str, str | None] = {}
        for name in sorted(chosen & parent.keys()):
            if name in pinned or name in PROFILES or self._inheritance.withholds(name, parent[name]):
                all_overrides[name] = parent[name]
        if any(name == "LANG" or name.startswith("LC_") for name in all_overrides):
            all_overrides.setdefault("LC_ALL", None)  # The pinned one would overrule the test's choice.
        all_overrides.update(overrides)

        env = {**parent, **pinned, **given}
        for name, value in all_overrides.items():
            if value is None:
                env.pop(name, None)
            else:
                env[name] = value
        for name in self._inheritance.lost_profiles(environ, env):
            if name not in all_overrides:
                del env[name]
        return Layered(env, all_overrides)


def private_folders(repo: str, home: str, tmp: str) -> dict[str, str]:
    return {
        "REPO_ROOT": repo,
        "HOME": home,
        **{name: f"{home}/{folder}" for name, folder in XDG_FOLDERS.items()},
        "XDG_RUNTIME_DIR": tmp,
        "TMPDIR": tmp,
        "TMP": tmp,
        "TEMP": tmp,
        # A suite that runs inside the sandbox can't write to the project's base.
        "TEST_REPO_BASE": f"{tmp}/repos",
    }


def checked_overrides(env: Overrides) -> dict[str, str | None]:
    if not isinstance(env, Mapping):
        raise TypeError(f"env must be a mapping of names to values, not a {type(env).__name__}")
    for name, value in env.items():
        if not isinstance(name, str) or not name or "=" in name:
            raise ValueError(f"env has the name {name!r}: a name is a non-empty string without '='")
        if value is not None and is_glob(name):
            raise ValueError(f"env gives a value to the glob {name!r}: a glob can only unset, with None")
    return {name: None if value is None else as_word(value, f"env[{name!r}]") for name, value in env.items()}


def joined(*folders: str | None) -> str:
    """Join the folders that aren't empty into a list like PATH."""
    return os.pathsep.join(filter(None, folders))
