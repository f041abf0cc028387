import pytest

from skyreach_testkit import Sandbox


@pytest.fixture(scope="module", params=["one", "two"])
def server(request):
    with Sandbox() as shared:
        shared.assert_snapshot(f"banner {request.param}")
        yield shared
        shared.assert_snapshot(f"farewell {request.param}")


def test_a(server):
    server.assert_snapshot("a")


def test_b(server):
    server.assert_snapshot("b")
    with Sandbox() as client:
        client.assert_snapshot("b's own")
