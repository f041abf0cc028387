"""Keeps the bytecode of modules outside the sandbox in a shared folder: commands can't write beside them.

An entry is a checksum, a stamp of the source file, and the bytecode. So a half-written or damaged entry is
ignored, and so is one whose source was edited, even within the second that Python itself would miss.
"""

import _imp
import os
import sys

_STAMP_DIGITS = 13


def _hash(data: bytes) -> bytes:
    return _imp.source_hash(0, data)


def _stamp(source: str) -> bytes:
    status = os.stat(source)
    return _hash(b"%d %d %d %d" % (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def install(setting: str) -> None:
    """``setting`` is the names by which a path is known to be the sandbox's, and then the folder."""
    repo_name, link_name, folder = setting.split("/", 2)
    loader = sys.modules["_frozen_importlib_external"].SourceFileLoader
    get_data, set_data = loader.get_data, loader.set_data
    stamps = {}

    def entry_for(path: object) -> str:
        if not isinstance(path, str) or not path.endswith(".pyc") or repo_name in path or link_name in path:
            return ""
        # A build has a new path in each run, so its entries are in a folder that goes when it does.
        build = path.partition("/builds/")[2].partition("/")[0]
        inner = build if build[-_STAMP_DIGITS:].isdigit() else ""
        return os.path.join(folder, inner, _hash(os.fsencode(path)).hex())

    def get_cached(self: object, path: str) -> bytes:
        entry = entry_for(path)
        if entry:
            try:
                # Taken before the source is read, so that an edit in between is seen next time.
                stamps[path] = stamp = _stamp(vars(self)["path"])
                data: bytes = get_data(self, entry)
                if data[8:16] == stamp and data[:8] == _hash(data[8:]):
                    return data[16:]
            except (OSError, KeyError):
                pass
        return get_data(self, path)  # type: ignore[no-any-return]

    def set_cached(self: object, path: str, data: bytes, **options: int) -> None:
        if path not in stamps:
            return set_data(self, path, data, **options)  # type: ignore[no-any-return]
        try:
            with open(entry_for(path), "wb") as file:
                file.write(_hash(stamps[path] + data) + stamps[path] + data)
        except OSError:
            pass

    loader.get_data, loader.set_data = get_cached, set_cached
