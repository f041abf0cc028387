import tempfile

from tests.programs.isolation.pytest_folders import writes


def test_first(sandbox, monkeypatch):
    with tempfile.TemporaryDirectory() as own:
        monkeypatch.setattr(tempfile, "tempdir", own)
        sandbox.run(["true"])


def test_second(sandbox, tmp_path):
    assert writes(sandbox, tmp_path)
