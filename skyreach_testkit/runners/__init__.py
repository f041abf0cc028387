"""The mixin, and all that knows unittest, pytest or another runner. Start with ``case.py``.

Importing this folder gives the lower ones their answers about the runner, by way of ``runner``.
"""

import contextlib

from ..session.running import running_test
from ..settings.identity import runner
from ..settings.outcome import hide_kit_frames
from . import detection, unittest_listener


def _listen(undo: contextlib.ExitStack) -> bool:
    hide_kit_frames()  # Also for a check that fails after the block, when nobody listens.
    result, case = detection.running_runner()
    test = running_test()
    if case is not None and isinstance(test, unittest_listener.CaseTest) and test.case is case:
        result = test.result  # A base class may have put a wrapper around the one that the mixin hears.
    if detection.is_pytest_item(result):
        from . import pytest_listener  # Only now, since it imports pytest.

        pytest_listener.register(result.config)
        pytest_listener.test_of(result)
    elif result is not None:
        undo.callback(unittest_listener.listen(result, case))
    return result is not None


runner.listen = _listen
runner.identify_test = detection.identify_running_test
runner.identify_function = detection.identify_function
runner.shared_fixture = detection.shared_fixture
runner.parameters = detection.running_parameters
runner.is_in_test_body = detection.is_in_test_body
runner.is_expected_to_fail = detection.is_expected_to_fail
runner.temporary_folder = detection.temporary_folder_of_run
runner.placeholders = detection.temporary_placeholders
runner.stderr = detection.uncaptured_stderr
runner.announce = detection.announce
