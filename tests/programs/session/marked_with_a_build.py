import pytest

from skyreach_testkit import Layout


def prepare(sandbox):
    sandbox.run(["sh", "-c", 'echo "$PWD $TMPDIR" > a'])


@pytest.mark.sandbox(layout=Layout.from_build(prepare), strict=True)
@pytest.mark.parametrize("number", range(4))
def test_it(sandbox, number):
    sandbox.run(["sh", "-c", 'echo "$PWD $TMPDIR" | cmp a'], check=True)
