"""Keeps the bytecode of modules outside the sandbox in a shared folder: commands can't write beside them.

A warm cache must show only in the time. So it holds only what this file has compiled itself, from the source
as it is on disk, without a warning. Any other module is left to Python, which compiles it in each run.

An entry is a .pyc file, followed by a checksum of that and of the source's status. So a half-written or
damaged entry is ignored, and so is one whose source was edited, even within the second that Python misses.

This runs in whichever Python the program uses, 3.7 or later, and imports only what that has built in.
"""

import _imp
import _thread
import _warnings
import builtins
import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HASH_SIZE = 8
_HEADER_SIZE = 16
_importlib = sys.modules["_frozen_importlib_external"]
_Loader = _importlib.SourceFileLoader
_read = _Loader.get_data
_write = _Loader.set_data
_source_to_code = _Loader.source_to_code
_get_code = _Loader.get_code.__code__
_compile = compile
# What the bytecode depends on, besides the source and the tags in the name of its .pyc file.
_COMPILER = repr((sys.version, sorted(sys._xoptions.items()), os.environ.get("PYTHONNODEBUGRANGES")))


class _Cache:
    """Supplies the bytecode when Python's loader asks for a .pyc file."""

    def __init__(self, own_names: "list[str]", folder: str, builds: str) -> None:
        self._repo_name, self._link_name = map(os.path.normcase, own_names)
        self._folder = folder
        self._builds = builds + "/"

    def is_in_sandbox(self, path: str) -> bool:
        path = os.path.normcase(path)
        return self._repo_name in path or self._link_name in path

    def is_left_to_python(self, pyc: str) -> bool:
        """Tell whether Python can keep this .pyc file itself, beside a source that is in the sandbox."""
        return self.is_in_sandbox(pyc) and not _prefix()

    def load(self, loader: "Any", pyc: str, is_plain: bool) -> bytes:
        """Return what this .pyc file should hold. An OSError makes Python compile the source."""
        # Taken before the source is read, so that an edit in between is seen next time.
        status = os.stat(loader.path)
        if self.is_left_to_python(pyc):
            if not _is_installed(pyc) and status.st_mtime_ns >= os.stat(pyc).st_mtime_ns:
                raise OSError("the source has been edited")
            return _read(loader, pyc)  # type: ignore[no-any-return]
        # The project's own .pyc files are not used: one may be stale, or hide a warning that CI would show.
        installed = _installed_bytecode(loader, pyc, status)
        if installed:
            return installed
        if not is_plain:
            raise OSError("the program has its own way to compile")
        entry = self._entry_for(pyc)
        try:
            data: bytes = _read(loader, entry)
        except OSError:
            data = b""
        if data[-_HASH_SIZE:] != _checksum(data[:-_HASH_SIZE], status):
            data = _header(status) + _compile_plainly(_read(loader, loader.path), loader.path)
            _write_entry(entry, data + _checksum(data, status))
        return data  # Python ignores what follows the bytecode.

    def _entry_for(self, pyc: str) -> str:
        longest_integer = getattr(sys, "get_int_max_str_digits", int)()  # It applies to literals too.
        name = _imp.source_hash(0, os.fsencode(f"{_COMPILER} {longest_integer} {pyc}")).hex()
        if self.is_in_sandbox(pyc):
            return f"{self._folder}/{self._repo_name}.own/{name}"
        pyc = _without_prefix(pyc)
        if not pyc.startswith(self._builds):
            return f"{self._folder}/{name}"
        # A build has a new path in each run, so its entries are in a folder that goes when it does.
        build, _, _ = pyc[len(self._builds) :].partition("/")
        return f"{self._folder}/{build}/{name}"


class _WarningTrap:
    """Detects any warning from its own thread, by taking the place of the pattern in a warning filter."""

    def __init__(self) -> None:
        self.has_caught = False
        self._thread = _thread.get_ident()

    def match(self, _message: str) -> bool:
        if _thread.get_ident() != self._thread:
            return False
        self.has_caught = True
        return True


def _compile_plainly(source: bytes, path: str) -> bytes:
    """Compile the source to bytecode. On any error or warning raise OSError, so that Python reports it."""
    for line in source.lower().split(b"\n", 2)[:2]:
        if line.lstrip().startswith(b"#") and b"coding" in line and b"utf-8" not in line:
            raise OSError("the program may have a codec that rewrites the source")
    # catch_warnings would have to be imported, and would make Python repeat the warnings that it shows once.
    warnings: Any = sys.modules.get("warnings", _warnings)
    if hasattr(warnings, "_get_filters"):  # From Python 3.14, a context may have its own.
        filters = warnings._get_filters()
    else:
        filters = getattr(warnings, "filters", _warnings.filters)
    trap = _WarningTrap()
    trapping = ("ignore", trap, Warning, None, 0)
    filters.insert(0, trapping)
    try:
        code = _compile(source, path, "exec", dont_inherit=True)
    except Exception:
        raise OSError("the source has an error") from None
    finally:
        if trapping in filters:  # Another thread may have reset them.
            filters.remove(trapping)
    if trap.has_caught:
        raise OSError("the source has a warning")
    return marshal.dumps(code)


def _prefix() -> str:
    """Return the folder that PYTHONPYCACHEPREFIX names, if any. Python 3.7 has none."""
    return getattr(sys, "pycache_prefix", None) or ""


def _without_prefix(pyc: str) -> str:
    """Return a path in the source's folder. Below the prefix, Python repeats that folder's whole path."""
    return pyc[len(_prefix().rstrip("/" + os.sep)) :].replace(os.sep, "/")


def _can_write_to(folder: str) -> bool:
    """Try it, since ``os.access`` knows nothing of isolation. The file has no name, so nothing is left."""
    try:
        os.makedirs(folder, exist_ok=True)
        if hasattr(os, "O_TMPFILE"):
            os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def _is_installed(pyc: str) -> bool:
    pyc = _without_prefix(pyc)
    if "/site-packages/" in pyc or "/dist-packages/" in pyc:
        return True
    return os.path.normcase(pyc).startswith(os.path.normcase(f"{sys.base_prefix}/lib"))


def _installed_bytecode(loader: "Any", pyc: str, status: os.stat_result) -> bytes:
    """Return the .pyc file that an installer compiled if Python would accept it, or else no bytes."""
    if not _is_installed(pyc):
        return b""
    try:
        data: bytes = _read(loader, pyc)
    except OSError:
        return b""
    is_checked_by_hash = data[4:8] != bytes(4)
    return data if is_checked_by_hash or data[:_HEADER_SIZE] == _header(status) else b""


def _header(status: os.stat_result) -> bytes:
    """Return the header of a .pyc file that Python checks by its source's time and size."""
    numbers = (0, int(status.st_mtime), status.st_size)
    return b"".join([_importlib.MAGIC_NUMBER, *((n & 0xFFFFFFFF).to_bytes(4, "little") for n in numbers)])


def _checksum(content: bytes, status: os.stat_result) -> bytes:
    stamp = b"%d %d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return _imp.source_hash(0, _imp.source_hash(0, content) + stamp)


def _write_entry(entry: str, data: bytes) -> None:
    if sys.dont_write_bytecode:
        return
    try:
        with open(entry, "wb") as file:
            file.write(data)
    except OSError:
        return  # The next run is slower, and no more.


def _is_bytecode_of(loader: "Any", path: object) -> bool:
    """Whether the path is the loader's .pyc file. A program may also use a loader for its own files."""
    if not isinstance(path, str) or not path.endswith(".pyc") or not hasattr(loader, "path"):
        return False
    # Working the path out again is slow, and Python's own get_code has just done that.
    return sys._getframe(2).f_code is _get_code or bool(path == _importlib.cache_from_source(loader.path))


def install(setting: str) -> None:
    """Make Python's loader use the cache.

    ``setting`` is two names that identify the sandbox's paths, and the cache's folder, joined by slashes.
    """
    if _prefix() and not sys.dont_write_bytecode and _can_write_to(_prefix()):
        return  # Python keeps itself warm, in the place that was asked for.
    repo_name, link_name, folder = setting.split("/", 2)
    cache = _Cache([repo_name, link_name], folder, os.environ.get("SKYREACH_BUILDS", os.devnull))

    def get_data(self: "Any", path: str) -> bytes:
        if not _is_bytecode_of(self, path):
            return _read(self, path)  # type: ignore[no-any-return]
        is_plain = (
            getattr(self.source_to_code, "__func__", None) is _source_to_code
            and getattr(self.get_data, "__func__", None) is get_data
            and builtins.compile is _compile
        )
        return cache.load(self, path, is_plain)

    def set_data(self: "Any", path: str, data: bytes, **options: int) -> None:
        if not _is_bytecode_of(self, path) or cache.is_left_to_python(path):
            _write(self, path, data, **options)

    _Loader.get_data = get_data
    _Loader.set_data = set_data
