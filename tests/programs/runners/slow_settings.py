import pytest

pytest_plugins = ["skyreach_testkit.pytest_plugin"]


@pytest.fixture
def sandbox_settings(request):
    return {"isolation": request.module.ISOLATION}
