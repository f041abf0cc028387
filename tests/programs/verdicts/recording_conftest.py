import collections
import json
import os

import pytest

pytest_plugins = ["skyreach_testkit.pytest_plugin"]
runs = collections.defaultdict(lambda: {"failure": "", "warnings": [], "is_kept": None})
paths = {}


@pytest.fixture(autouse=True)
def note_path(sandbox):
    paths[os.environ["PYTEST_CURRENT_TEST"].split()[0]] = sandbox.path


def pytest_runtest_logreport(report):
    if report.failed:
        runs[report.nodeid]["failure"] += f"[{report.when}] {report.longreprtext}"
    runs[report.nodeid]["is_kept"] = paths[report.nodeid].exists()


def pytest_warning_recorded(warning_message, nodeid):
    if warning_message.category.__name__ == "SandboxWarning":
        runs[nodeid]["warnings"].append(str(warning_message.message))


def pytest_unconfigure():
    with open("runs.json", "w") as file:
        json.dump(runs, file)
