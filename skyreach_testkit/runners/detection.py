"""Finds out from the stack which runner and which test are running. pytest is looked up, never imported.

A plain ``with Sandbox()`` has no other way to know, since no runner has called the kit.
"""

from __future__ import annotations

import os
import re
import sys
import threading
import unittest
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any, TextIO

from ..settings.identity import TestIdentity
from ..system import slashed
from ..text.display import say

# The mixin's is for a base class such as testtools', which doesn't call unittest's.
_RUNNING_A_CASE = (("unittest.case", "run"), (f"{__package__}.case", "run"))
_RUNNING_AN_ITEM = ("_pytest.runner", "runtestprotocol")
_RUNNING_A_FIXTURE = (("_pytest.fixtures", "execute"), ("_pytest.fixtures", "finish"))
_RUNNING_PYTEST = ("_pytest.main", "wrap_session")
_AROUND_THE_BODY = (
    *("setUp", "asyncSetUp", "setUpClass", "setUpModule", "pytest_runtest_setup", "pytest_fixture_setup"),
    *("tearDown", "asyncTearDown", "tearDownClass", "tearDownModule", "pytest_runtest_teardown"),
    *("doCleanups", "doClassCleanups", "doModuleCleanups"),
)


# The stack


def callers(frame: FrameType | None = None) -> Iterator[tuple[tuple[Any, str], FrameType]]:
    """Yield each frame of a stack, by default this thread's, with the names of its module and function."""
    frame = frame or sys._getframe(1)
    while frame is not None:
        yield (frame.f_globals.get("__name__"), frame.f_code.co_name), frame
        frame = frame.f_back


def _local_of_caller(name: str, *places: tuple[str, str], innermost: FrameType | None = None) -> Any:
    """Return a local variable of the nearest call of one of these functions, or None."""
    return next((frame.f_locals.get(name) for place, frame in callers(innermost) if place in places), None)


def running_runner() -> tuple[Any, Any]:
    """Return where this thread's tests are reported (unittest's result or pytest's item), and the case."""
    for place, frame in callers():
        if place == _RUNNING_AN_ITEM:
            return frame.f_locals["item"], None
        if place in _RUNNING_A_CASE:
            return frame.f_locals.get("result"), frame.f_locals["self"]
        # A runner such as green has a suite of its own.
        if place[1] == "run" and isinstance(frame.f_locals.get("self"), unittest.BaseTestSuite):
            return frame.f_locals.get("result"), None
    return None, None


def is_pytest_item(result: object) -> bool:
    return hasattr(result, "add_report_section")


def is_in_test_body() -> bool:
    """Tell whether the caller is in a test's own code, and not in a set-up, a teardown or a fixture.

    Code that no runner has called, such as a script or a thread, counts as a test's own.
    """
    phases = (*_AROUND_THE_BODY, "_callTestMethod", "pytest_pyfunc_call")
    return next((name for (_, name), _ in callers() if name in phases), None) not in _AROUND_THE_BODY


def is_expected_to_fail() -> bool:
    """Tell whether this thread's test has unittest's ``expectedFailure``, or an ``xfail`` mark in force."""
    case = _local_of_caller("self", *_RUNNING_A_CASE)
    marked = (case, getattr(case, getattr(case, "_testMethodName", ""), None))
    is_marked = any(getattr(each, "__unittest_expecting_failure__", False) for each in marked)
    return is_marked or xfail_mark(_local_of_caller("item", _RUNNING_AN_ITEM)) is not None


def xfail_mark(item: Any) -> Any:
    """Return pytest's reading of a test's ``xfail`` mark, or None if none is in force."""
    if item is None or item.config.getoption("runxfail", True):  # The option goes with `-p no:skipping`.
        return None
    skipping = sys.modules["_pytest.skipping"]
    return item.stash.get(skipping.xfailed_key, None) or skipping.evaluate_xfail_marks(item)


# Who a test is


def identify(namespace: Mapping[str, Any], kind: type | None, function: str, node: str) -> TestIdentity:
    """Identify a function of a module or class. ``node`` is pytest's id for it, if pytest runs it."""
    test = TestIdentity.of(namespace, kind, function)
    if node:
        rerun = ("-m", "pytest", f"{test.file}::{node.partition('::')[2]}") if test.file else ()
        return test._replace(test_id=node, rerun=rerun)
    if test.file and kind and test.module != "__main__":
        # `discover -s tests` imports from a folder that a plain `python -m unittest` doesn't search.
        depth = test.module.count(".") + (2 if test.file.endswith("/__init__.py") else 1)
        import_root = test.file.rsplit("/", depth)[0]
        return test._replace(rerun=("-m", "unittest", test.test_id), import_root=import_root)
    return test


def identify_case(case: Any, node: str = "") -> TestIdentity:
    namespace = getattr(sys.modules.get(type(case).__module__), "__dict__", {})
    return identify(namespace, type(case), case._testMethodName, node)._replace(test_id=case.id())


def identify_function(namespace: Mapping[str, Any], function: str) -> TestIdentity:
    """Identify a function that makes a sandbox. In the file of pytest's test, it stands for that test."""
    node = _running_node()
    is_its_file = slashed.of(str(namespace.get("__file__"))).endswith(node.partition("::")[0])
    return identify(namespace, None, function, node if is_its_file else "")


def identify_running_test() -> TestIdentity | None:
    node = _running_node()
    if case := _local_of_caller("self", *_RUNNING_A_CASE):
        return identify_case(case, node)
    _, names, _ = node_parts(node)
    namespace = getattr(getattr(_local_of_running("item", _RUNNING_AN_ITEM), "module", None), "__dict__", {})
    if not names or names[0] not in namespace:
        return None
    return identify(namespace, namespace[names[0]] if len(names) > 1 else None, names[-1], node)


def shared_fixture() -> list[str] | None:
    """Return what tells the runs of a fixture apart, if the caller is in one that several tests share."""
    request = _local_of_caller("request", *_RUNNING_A_FIXTURE)
    if request is None or request.scope == "function":
        return None
    kind = request.cls if request.scope == "class" else None
    return [kind.__name__ if kind else "", str(request.param_index) if hasattr(request, "param") else ""]


def running_parameters() -> tuple[str, str]:
    """Return the id of the parameters of pytest's test: without the number of a repetition, and with it."""
    node = _running_node()
    _, _, ids = node_parts(without_repetition(node, _local_of_caller("item", _RUNNING_AN_ITEM)))
    _, _, numbered_ids = node_parts(node)
    return "".join(ids), "".join(numbered_ids)


def _running_node() -> str:
    """Return the id of the test that pytest is running, if any. Unlike the stack, this serves any thread."""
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


# pytest's folders and streams


def temporary_folder_of_run() -> str | None:
    """Return the folder that holds all the temporary folders of this pytest run, once pytest has made it."""
    config = _running_config()
    folder = _base_temp(config)
    if folder is None:
        return None
    # xdist gives each worker on this machine a folder in the run's, and workers share files in that parent.
    worker = getattr(config, "workerinput", {}).get("workerid")
    return str(folder.parent if config.option.basetemp and folder.name == f"popen-{worker}" else folder)


def temporary_placeholders() -> dict[str, str]:
    """Return what a snapshot shows for the running test's ``tmp_path``, and for the folder above."""
    folder = _base_temp(_running_config())
    if folder is None:
        return {}
    placeholders = {slashed.of(folder): "[PYTEST_TMP]"}
    request = getattr(_local_of_running("item", _RUNNING_AN_ITEM), "_request", None)
    fixture = getattr(request, "_fixture_defs", {}).get("tmp_path")
    own, *_ = getattr(fixture, "cached_result", None) or [None]
    if getattr(own, "parent", None) == folder:  # A suite may have a fixture of its own by that name.
        placeholders[slashed.of(own)] = "[TMP_PATH]"
    return placeholders


def _base_temp(config: Any) -> Any:
    """Return the folder above this process's ``tmp_path`` folders, or None if pytest hasn't made it yet.

    The kit must not ask for it: pytest would then empty ``--basetemp``, or delete an earlier run's folder.
    """
    return getattr(getattr(config, "_tmp_path_factory", None), "_basetemp", None)


def uncaptured_stderr() -> TextIO:
    """Return stderr. If pytest is holding that back until the test ends, return the one that people see."""
    config = _running_config()
    manager = config and config.pluginmanager.getplugin("capturemanager")
    capture = getattr(getattr(manager, "_global_capturing", None), "err", None)
    if capture is None or getattr(capture, "tmpfile", None) is not sys.stderr:
        return sys.stderr
    descriptor = getattr(capture, "targetfd_save", 2)  # With --capture=sys, the descriptor is left alone.
    return open(descriptor, "w", encoding="utf-8", closefd=False)


def announce(message: str, stream: TextIO | None = None) -> None:
    """Say something that must be seen although the test may pass."""
    if config := _running_config():
        # pytest discards what a passing test prints, at the level of file descriptors.
        config.add_cleanup(lambda: say(message))
    else:
        say(message, stream)


def _running_config() -> Any:
    return _local_of_running("config", _RUNNING_PYTEST)


def _local_of_running(name: str, place: tuple[str, str]) -> Any:
    """Return a local variable of a function of pytest's that this thread, or else the main one, is in."""
    if "_pytest.main" not in sys.modules:
        return None
    return _local_of_caller(name, place) or _local_of_caller(
        name, place, innermost=sys._current_frames().get(threading.main_thread().ident or 0)
    )
