"""Installed tools that must go on working although the real home is replaced and partly unreadable."""

import contextlib
import functools
import glob
import os
import sys
from collections.abc import Container, Iterable, Mapping

from ..files.tree import is_within
from ..system import conventions, slashed
from ..system.first_environ import machine_environ

SYSTEM_FOLDERS = (
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/etc",
    "/opt",
    "/proc",
    "/sys",
    "/dev",
    "/nix",
    "/gnu",
    "/snap",
    "/var/lib/snapd",
    "/var/cache/fontconfig",
    "/etc/resolv.conf",  # Often a link into /run.
)
SYSTEM_PREFIXES = tuple(f"{folder}/" for folder in SYSTEM_FOLDERS)
XDG_FOLDERS = {
    "XDG_DATA_HOME": ".local/share",
    "XDG_CONFIG_HOME": ".config",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
}
# Each variable that tells a tool where it lives, and where the tool looks without it.
_TOOL_HOMES = {
    "RUSTUP_HOME": ("HOME", ".rustup"),
    "CARGO_HOME": ("HOME", ".cargo"),
    "PYENV_ROOT": ("HOME", ".pyenv"),
    "RBENV_ROOT": ("HOME", ".rbenv"),
    "NODENV_ROOT": ("HOME", ".nodenv"),
    "NVM_DIR": ("HOME", ".nvm"),
    "VOLTA_HOME": ("HOME", ".volta"),
    "ASDF_DATA_DIR": ("HOME", ".asdf"),
    "MISE_DATA_DIR": ("XDG_DATA_HOME", "mise"),
    "MISE_CONFIG_DIR": ("XDG_CONFIG_HOME", "mise"),
    "MISE_STATE_DIR": ("XDG_STATE_HOME", "mise"),
    "UV_PYTHON_INSTALL_DIR": ("XDG_DATA_HOME", "uv/python"),
    "COREPACK_HOME": ("XDG_CACHE_HOME", "node/corepack"),
    **conventions.TOOL_HOMES,
}
# The files in those folders that hold a registry's tokens, or private keys.
_CREDENTIALS = {
    "CARGO_HOME": ("credentials.toml", "credentials"),
    "MISE_CONFIG_DIR": ("age.txt", "github_tokens.toml"),
}


def home_in(environ: Mapping[str, str]) -> str:
    return named_home(environ) or slashed.expanduser("~")


def named_home(environ: Mapping[str, str]) -> str:
    """Return the home that these variables name, or no text if they name none."""
    return next(
        filter(None, (conventions.home_named_by(name, environ) for name in reversed(conventions.HOME_NAMES))),
        "",
    )


def toolchain_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """Point each installed version manager, and Python's user site, at the real home."""
    variables = _tool_homes(environ)
    if _user_sites(environ):
        variables["PYTHONUSERBASE"] = _user_base(environ)
    return variables


def _tool_homes(environ: Mapping[str, str], variables: Container[str] = _TOOL_HOMES) -> dict[str, str]:
    """Return the folder of each installed version manager, by the variable that names it."""
    home = home_in(environ)
    defaults = {
        **conventions.home_variables(home),
        **{name: f"{home}/{folder}" for name, folder in XDG_FOLDERS.items()},
    }
    parents = {name: environ.get(name) or default for name, default in defaults.items()} | {"HOME": home}
    found = {
        variable: environ.get(variable) or slashed.native(f"{parents[parent]}/{folder}")
        for variable, (parent, folder) in _TOOL_HOMES.items()
        if variable in variables
    }
    return {variable: folder for variable, folder in found.items() if os.path.isdir(folder)}


def credentials(homes: Iterable[str]) -> list[str]:
    """Return where the version managers may keep secrets: in these homes, and where the machine says."""
    paths = {
        f"{folder}/{name}"
        for environ in (machine_environ(), *({"HOME": home} for home in homes))
        for variable, folder in _tool_homes(environ, _CREDENTIALS).items()
        for name in _CREDENTIALS[variable]
    }
    return sorted(paths)


def _user_base(environ: Mapping[str, str]) -> str:
    if environ.get("PYTHONUSERBASE"):
        return environ["PYTHONUSERBASE"]
    return slashed.native(conventions.default_user_base(home_in(environ), environ))


def _user_sites(environ: Mapping[str, str]) -> list[str]:
    return glob.glob(f"{glob.escape(_user_base(environ))}/{conventions.USER_SITES}")


def interpreter_and_managers() -> set[str]:
    """What this interpreter, the kit and the version managers need to read."""
    kit = os.path.dirname(os.path.dirname(__file__))
    paths = {kit, *_user_sites(os.environ), *_tool_homes(os.environ).values()}
    machine = machine_environ()
    if home_in(machine) != home_in(os.environ):  # The suite has moved HOME, but not the tools.
        paths.update(_user_sites(machine), _tool_homes(machine).values())
    for prefix in {sys.prefix, sys.base_prefix, sys.base_exec_prefix}:
        paths.update([f"{prefix}/bin", f"{prefix}/lib"] if _is_shared(prefix) else [prefix])
    return paths


def installations(search_path: Iterable[str], programs: Iterable[str]) -> set[str]:
    """The real paths at which the programs, and the tools in these folders, are installed."""
    paths = {path for program in programs for path in _installation_of(program)}
    homes = _homes()
    for folder in search_path:
        with contextlib.suppress(OSError):
            paths |= _installed_from(folder, os.stat(folder).st_mtime_ns, homes)
    return paths


@functools.lru_cache(maxsize=256)
def _installed_from(folder: str, _changed: int, _at_home: frozenset[str]) -> frozenset[str]:
    """Return the installations behind one folder of ``PATH``. The other arguments only key the cache."""
    real = os.path.realpath(folder)
    paths = set() if _is_shared(real) else {real, _enclosing_installation(real) or real}
    # The distribution's own links stay inside the system's folders, and there are thousands.
    if real not in ("/usr/bin", "/usr/sbin", "/bin", "/sbin"):
        with os.scandir(real) as entries:
            for link in [entry.path for entry in entries if entry.is_symlink()]:
                paths |= _installation_of(link)
    return frozenset(path for path in paths if not path.startswith(SYSTEM_PREFIXES))


def _installation_of(program: str) -> set[str]:
    """Return the paths that a program needs to read: its installation, or else just its file."""
    real = os.path.realpath(program)
    if not os.path.isfile(real) or not os.access(real, os.X_OK):
        return set()
    installation = _enclosing_installation(os.path.dirname(real))
    if installation is None:
        return {real}
    if not os.path.exists(f"{installation}/pyvenv.cfg"):
        return {installation}
    # pipx and uv give each tool a virtual environment, whose interpreter lives elsewhere.
    python = os.path.realpath(f"{installation}/bin/python")
    return {installation, _enclosing_installation(os.path.dirname(python)) or python}


def _enclosing_installation(folder: str) -> str | None:
    """Return the ``node_modules`` above a folder, or the parent of a tool's own ``bin``, or None."""
    above, modules, _ = f"{folder}/".partition("/node_modules/")
    if modules:
        return f"{above}/node_modules"
    parent, name = os.path.split(folder)
    return parent if name == "bin" and not _is_shared(parent) else None


def _homes() -> frozenset[str]:
    """Return the home and, if the suite has moved ``HOME``, the machine's too."""
    return frozenset((home_in(os.environ), home_in(machine_environ())))


def _is_shared(folder: str) -> bool:
    """Tell whether a folder holds many tools: a home, its parents, or a dot folder like ~/.local."""
    return any(_is_shared_in(os.path.realpath(home), folder) for home in _homes())


def _is_shared_in(home: str, folder: str) -> bool:
    parent, name = os.path.split(folder)
    return (
        is_within(home, folder)
        or (parent == home and name.startswith("."))
        or (parent == f"{home}/.local" and name in ("share", "state", "lib"))
    )
