import pytest

from tests.verdicts.test_wrong_tests import BODIES, MODES


@pytest.mark.parametrize("name", MODES["lenient"])
def test_lenient(sandbox, name):
    BODIES[name](sandbox)


@pytest.mark.sandbox(strict=True)
@pytest.mark.parametrize("name", MODES["strict"])
def test_strict(sandbox, name):
    BODIES[name](sandbox)


@pytest.mark.filterwarnings("error::skyreach_testkit.SandboxWarning")
@pytest.mark.parametrize("name", MODES["filter"])
def test_filter(sandbox, name):
    BODIES[name](sandbox)
