"""What the kit knows of pytest and unittest from the outside. They are looked up, never imported.

A plain ``with Sandbox()`` needs this too, so it stands below the folders that it serves.
"""

from __future__ import annotations

import atexit
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Any, TextIO

from ..text.display import say

_KIT = __name__.partition(".")[0]
# The mixin's is for a base class such as testtools', which doesn't call unittest's.
_RUNNING_A_CASE = ("unittest.case", f"{_KIT}.runners.case")
_GIVEN_A_RESULT = [(module, "run") for module in (*_RUNNING_A_CASE, "unittest.suite")]
_PYTEST_PROTOCOL = ("_pytest.runner", "runtestprotocol")
_AROUND_THE_BODY = (
    *("setUp", "asyncSetUp", "setUpClass", "setUpModule", "pytest_runtest_setup", "pytest_fixture_setup"),
    *("tearDown", "asyncTearDown", "tearDownClass", "tearDownModule", "pytest_runtest_teardown"),
    *("doCleanups", "doClassCleanups", "doModuleCleanups"),
)


def running_case() -> Any:
    """Return the ``TestCase`` that this thread is running, if any."""
    return _local_of_caller(_RUNNING_A_CASE, "run", "self")


def is_in_test_body() -> bool:
    """Tell whether the caller is in a test's own code, and not in a set-up, a teardown or a fixture.

    Code that no runner has called, such as a script or a thread, counts as a test's own.
    """
    for frame in _callers():
        if frame.f_code.co_name in _AROUND_THE_BODY:
            return False
        if frame.f_code.co_name in ("_callTestMethod", "pytest_pyfunc_call"):
            break
    return True


def is_expected_to_fail() -> bool:
    """Tell whether this thread's test has unittest's ``expectedFailure``, or an ``xfail`` mark in force."""
    case = running_case()
    marked = (case, getattr(case, getattr(case, "_testMethodName", ""), None))
    is_marked = any(getattr(each, "__unittest_expecting_failure__", False) for each in marked)
    return is_marked or _xfail_mark() is not None


def running_runner() -> Any:
    """Return where this thread's tests are reported: unittest's result, pytest's item, or None."""
    for frame in _callers():
        place = _place_of(frame)
        if place == _PYTEST_PROTOCOL:
            return frame.f_locals["item"]
        if place in _GIVEN_A_RESULT and not _is_the_kits(result := frame.f_locals.get("result")):
            return result
    return None


def case_reporting_to(result: object) -> Any:
    """Return the ``TestCase`` that this thread is running with that result, if any."""
    for frame in _callers():
        place = _place_of(frame)
        if place in _GIVEN_A_RESULT and frame.f_locals.get("result") is result:
            return frame.f_locals["self"] if place[0] in _RUNNING_A_CASE else None
    return None


def is_pytest_item(result: object) -> bool:
    return hasattr(result, "add_report_section")


def unreported_errors() -> list[BaseException]:
    """Return the exceptions that this thread's runner has caught, and will report once clean-up is over.

    Those that an ``xfail`` mark expects are left out. Skips are not.
    """
    errors: list[Any] = []
    for frame in _callers():
        place = _place_of(frame)
        if place == ("unittest.case", "run"):  # Only on Python 3.10.
            held = getattr(frame.f_locals.get("outcome"), "errors", ())
            errors += [error[1] for _, error in held if error]
        elif place == _PYTEST_PROTOCOL:  # Those of a TestCase.
            errors += [error.value for error in getattr(frame.f_locals["item"], "_excinfo", None) or ()]
        elif place in (("_pytest.runner", "teardown_exact"), ("_pytest.fixtures", "finish")):
            errors += [*frame.f_locals.get("exceptions", ()), *frame.f_locals.get("these_exceptions", ())]
        elif place[0] == "_pytest.unittest" and place[1].endswith("fixture"):
            # It runs a class's cleanups while it handles an error of setUpClass or tearDownClass.
            errors += filter(None, [sys.exc_info()[1]])
    if errors and (mark := _xfail_mark()):
        expected = mark.raises if isinstance(mark.raises, (type, tuple)) else BaseException
        return [error for error in errors if not isinstance(error, expected)]
    return errors


def _place_of(frame: FrameType) -> tuple[object, str]:
    """Return the names of a frame's module and function."""
    return frame.f_globals.get("__name__"), frame.f_code.co_name


def _is_the_kits(result: object) -> bool:
    """Tell whether this is the mixin's stand-in for a result."""
    return type(result).__module__.startswith(f"{_KIT}.")


def _xfail_mark() -> Any:
    """Return pytest's reading of the running test's ``xfail`` mark, or None if none is in force."""
    item = running_item()
    if item is None or item.config.getoption("runxfail", True):  # The option goes with `-p no:skipping`.
        return None
    skipping = sys.modules["_pytest.skipping"]
    return item.stash.get(skipping.xfailed_key, None) or skipping.evaluate_xfail_marks(item)


def _callers() -> Iterator[FrameType]:
    """Yield the frames of this thread's stack, from the innermost."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _local_of_caller(modules: tuple[str, ...], function: str, name: str) -> Any:
    """Return a local variable of the nearest call of that function on this thread's stack, or None."""
    for frame in _callers():
        if frame.f_code.co_name == function and frame.f_globals.get("__name__") in modules:
            return frame.f_locals.get(name)
    return None


def running_node() -> str:
    """Return the id of the test that pytest is running, if any."""
    return os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]


def node_parts(node: str) -> tuple[str, list[str], list[str]]:
    """Split pytest's id into the file, the names of the classes and function, and any parameters' id."""
    file, _, rest = node.partition("::")
    names, bracket, parameters = rest.partition("[")
    return file, names.split("::") if names else [], [parameters[:-1]] if bracket else []


def without_repetition(node: str, item: Any) -> str:
    """Return a test's id without the number that pytest-repeat or pytest-flakefinder gave this run."""
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    file, _, name = node.partition("::")
    function, _, ids = name.removesuffix("]").partition("[")
    others = len(parameters)
    for parameter, number in parameters.items():
        if parameter == "__pytest_repeat_step_number":
            ids = re.sub(rf"(^|-){number + 1}-\d+$", "", ids)
            others -= 1
        elif parameter.startswith("__flakefinder_"):
            ids = re.sub(rf"^{number}(-|$)", "", ids)
            others -= 1
    if others == len(parameters):
        return node
    return f"{file}::{function}[{ids}]" if others else f"{file}::{function}"


def running_item() -> Any:
    """Return the test that pytest is running in this thread, if any."""
    return _local_of_caller(("_pytest.runner",), "runtestprotocol", "item")


def node_arguments(file: str, node: str) -> tuple[str, ...]:
    """Return the arguments with which Python runs that test under pytest."""
    return ("-m", "pytest", f"{file}::{node.partition('::')[2]}")


def announce(message: str, stream: TextIO | None = None) -> None:
    """Say something that must be seen although the test may pass."""
    if running_node() and "_pytest" in sys.modules:
        # pytest discards what a passing test prints, at the level of file descriptors.
        atexit.register(say, message)
    else:
        say(message, stream)


# Finds where the running pytest makes tmp_path, and where its stderr goes. pytest is never imported.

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
