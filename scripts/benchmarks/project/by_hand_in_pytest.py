"""A test under pytest without the kit. Unlike ``tmp_path``, its folder is removed, as a sandbox is."""

import subprocess
import tempfile


def test_true(repeat):
    with tempfile.TemporaryDirectory() as repo:
        subprocess.run(["true"], cwd=repo, capture_output=True, check=True)
