"""Finds where the running pytest makes ``tmp_path``, and where its stderr goes. pytest is never imported."""

import os
import sys
import tempfile
import threading
from types import FrameType
from typing import Any, TextIO

# Where temporary files go, before any test has had the chance to send them elsewhere.
_USUAL_TEMP = next(filter(None, map(os.environ.get, ("TMPDIR", "TEMP", "TMP"))), "/tmp")


def temporary_folder_of_run() -> str | None:
    """Return the folder that holds all the temporary folders of this pytest run, or None without one.

    pytest is asked to make it now, so that a program which is running already can use a later ``tmp_path``.
    That would empty a folder that ``--basetemp`` names, so one with anything in it is left to pytest.
    """
    config = _running_config()
    factory = getattr(config, "_tmp_path_factory", None)  # Not there under ``-p no:tmpdir``.
    if factory is None:
        return None
    given = config.option.basetemp
    if getattr(factory, "_basetemp", None) is None and not _is_safe_to_make(factory):
        return None
    try:
        folder = factory.getbasetemp()
    except OSError:
        return None  # Then pytest can't make a ``tmp_path`` either.
    # xdist gives each worker on this machine a folder in the run's, and workers share files in that parent.
    worker = getattr(config, "workerinput", {}).get("workerid")
    return str(folder.parent if given and folder.name == f"popen-{worker}" else folder)


def uncaptured_stderr() -> TextIO:
    """Return stderr. If pytest is holding that back until the test ends, return the one that people see."""
    config = _running_config()
    manager = config and config.pluginmanager.getplugin("capturemanager")
    capture = getattr(getattr(manager, "_global_capturing", None), "err", None)
    if capture is None or getattr(capture, "tmpfile", None) is not sys.stderr:
        return sys.stderr
    descriptor = getattr(capture, "targetfd_save", 2)  # With --capture=sys, the descriptor is left alone.
    return open(descriptor, "w", encoding="utf-8", closefd=False)


def _is_safe_to_make(factory: Any) -> bool:
    if given := getattr(factory, "_given_basetemp", None):
        return not os.path.lexists(given) or (given.is_dir() and not any(given.iterdir()))
    # In a test's own temp folder it would go with that test, and all later uses of ``tmp_path`` would fail.
    return os.path.realpath(tempfile.gettempdir()) == os.path.realpath(_USUAL_TEMP)


def _running_config() -> Any:
    """Return the configuration of the pytest session that this thread, or else the main one, is running."""
    if "_pytest.main" not in sys.modules:
        return None
    config = _config_below(sys._getframe(1))
    if config is None and threading.current_thread() is not threading.main_thread():
        config = _config_below(sys._current_frames().get(threading.main_thread().ident or 0))
    return config


def _config_below(frame: FrameType | None) -> Any:
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) != (
        "_pytest.main",
        "wrap_session",
    ):
        frame = frame.f_back
    return frame.f_locals["config"] if frame else None
