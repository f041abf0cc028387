"""Which of the suite's variables a command inherits, and with what values."""

import functools
import os
import re
from collections.abc import Callable, Container, Mapping, Sequence

from ..files.tree import is_within
from ..system import programs, slashed
from ..system.environ import canonical, home_variables
from .toolchains import SYSTEM_PREFIXES, home_in, named_home, toolchain_variables
from .unset import PROFILES, is_unset

# These name a tool's configuration, credentials or history, wherever the developer keeps them.
_NAMES_CONFIG = re.compile(
    r"(?i:npm_config_(user|global)config)|YARN_RC_FILENAME|(PIP|UV|AWS|TF_CLI)_CONFIG_FILE|KUBECONFIG|ENV"
    r"|(DOCKER|CLOUDSDK)_CONFIG|(GH|AZURE|JUPYTER|POETRY)_CONFIG_DIR|(RIPGREP|BAT)_CONFIG_PATH|HGRCPATH"
    r"|(INPUT|NET|WGET|PSQL|CONDA|SCREEN|PYLINT)RC|AWS_SHARED_CREDENTIALS_FILE|PG(PASS|SERVICE)FILE"
    r"|CURL_HOME|IPYTHONDIR|PASSWORD_STORE_DIR|GOOGLE_APPLICATION_CREDENTIALS"
).fullmatch
# These do if they lead into the real home.
_MAY_NAME_CONFIG = re.compile(
    r"(?!.*(PKG_CONFIG|CERT|SSL|COVERAGE|PYCACHE))"
    r".*(CONF|RC(_?(FILE|PATH))?$(?<!SRC)|CREDENTIALS|HISTORY|HISTFILE|CACHE(_?(DIR|HOME|FOLDER))?$)",
    re.IGNORECASE,
).match
# A relative entry would mean something else in the sandbox.
_PATH_LISTS = ("PATH", "PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH")
_PATHS = ("COVERAGE_FILE", "COVERAGE_PROCESS_START", "COVERAGE_RCFILE", "PYTHONPYCACHEPREFIX")


class Inheritance:
    """What one sandbox's commands may have of this process's environment."""

    def __init__(
        self,
        at_opening: Mapping[str, str],
        start_folder: str,
        own_folders: Sequence[str] = (),
        listable: Callable[[str], str] = str,
        machine: Mapping[str, str] | None = None,
    ) -> None:
        """Take the real home from ``at_opening``, since a test may point its own ``HOME`` elsewhere later.

        If the suite had done so already, the ``machine``'s home is a real one too.
        """
        self._home = home_in(at_opening)
        self.homes = [self._home]
        self._toolchains = toolchain_variables(at_opening)
        if machine and named_home(machine) not in ("", self._home):
            self.homes.append(named_home(machine))
            self._toolchains = {**toolchain_variables(machine), **self._toolchains}
        self._start_folder = start_folder
        self._own_folders = [
            folder for folder in own_folders if not any(is_within(home, folder) for home in self.homes)
        ]
        self._listable = listable

    def select(self, environ: Mapping[str, str], chosen: Container[str] = ()) -> dict[str, str]:
        """Return the variables that a command inherits. The test set the ``chosen`` ones, so they stay."""
        is_under_npm = canonical("npm_lifecycle_event") in environ
        env = dict(self._toolchains)
        for name, value in environ.items():
            if name in chosen or (name not in env and not self.withholds(name, value, is_under_npm)):
                env[name] = value
        for name in _PATH_LISTS:
            if env.get(name):
                env[name] = self.absolute_list(env[name])
        for name in _PATHS:
            if env.get(name):
                env[name] = self._absolute(env[name])
        return env

    def default_toolchain(self, name: str) -> str | None:
        """Return the folder in the real home that a version manager uses without this variable, if any."""
        if name not in self._toolchains:
            return None
        return next(
            filter(None, (toolchain_variables(home_variables(home)).get(name) for home in self.homes)), None
        )

    def absolute_list(self, paths: str) -> str:
        """Make each entry of a list like ``PATH`` absolute."""
        return os.pathsep.join(self._listable(self._absolute(entry)) for entry in programs.entries_of(paths))

    def withholds(self, name: str, value: str, is_under_npm: bool = False) -> bool:
        if is_unset(name, is_under_npm):
            return True
        return _may_be_config(name) and any(self._is_personal(name, path) for path in value.split(os.pathsep))

    def lost_profiles(self, environ: Mapping[str, str], env: Mapping[str, str]) -> list[str]:
        """The variables in a command's ``env`` that name a profile in a configuration that it won't read."""
        lost = []
        for name, locator in PROFILES.items():
            is_same_file = env.get(locator) == environ.get(locator)
            if locator not in env and named_home(env) not in self.homes:
                is_same_file = False
            if name in env and not is_same_file:
                lost.append(name)
        return lost

    def _is_personal(self, name: str, path: str) -> bool:
        """Tell whether a variable's path leads to the developer's own configuration.

        A path that the test chose doesn't count, and neither does a program, such as the one in PG_CONFIG.
        """
        path = slashed.of(path)
        if path == "~" or path.startswith("~/"):
            path = self._home + path.removeprefix("~")
        if not slashed.isabs(path) or any(is_within(path, folder) for folder in self._own_folders):
            return False
        if os.path.isfile(path) and programs.is_executable(path):
            return False
        if any(is_within(path, home) for home in self.homes):
            return True
        return _NAMES_CONFIG(name) is not None and not path.startswith(SYSTEM_PREFIXES)

    def _absolute(self, path: str) -> str:
        if path.startswith(("/", "$")) or slashed.isabs(path):
            return path
        return os.path.normpath(os.path.join(self._start_folder, path))


@functools.lru_cache(maxsize=4096)
def _may_be_config(name: str) -> bool:
    return bool(_NAMES_CONFIG(name) or _MAY_NAME_CONFIG(name))
