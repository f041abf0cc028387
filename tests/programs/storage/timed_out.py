from skyreach_testkit import Sandbox
from tests.programs.storage.watched import hang


def test_it(request):
    import pytest_timeout

    with Sandbox("doomed") as box:
        process = hang(box)
        settings = pytest_timeout._get_item_settings(request.node)._replace(timeout=0.01)
        pytest_timeout.pytest_timeout_set_timer(request.node, settings)  # The limit runs out only now.
        process.wait()
