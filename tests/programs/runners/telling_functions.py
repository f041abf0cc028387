import pytest

from tests.programs.runners.telling_cases import tell


@pytest.fixture
def late():
    tell("fixture")


@pytest.mark.xfail
def test_marked():
    tell("marked")


@pytest.mark.xfail("1 > 2", reason="never")
def test_condition(request):
    tell("condition")
    request.getfixturevalue("late")
    request.applymarker(pytest.mark.xfail)
    tell("added")
