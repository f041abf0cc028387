"""Notices when a test has replaced what the kit needs in order to run a real command."""

import os
import subprocess


def refuse_fakes(*names: str) -> None:
    """Raise if pyfakefs is active, or these names in ``subprocess`` are mocks that pass no call on."""
    if type(os).__module__.startswith("pyfakefs"):
        raise RuntimeError(
            "pyfakefs is active, and a real program can't see its files: pause it (fs.pause()) around "
            "commands, or leave it out, since the sandbox is a scratch folder already"
        )
    for name in names:
        fake = getattr(subprocess, name)
        passes_on = getattr(fake, "_mock_wraps", None) or getattr(fake, "side_effect", None)
        if hasattr(fake, "mock_calls") and not callable(passes_on):
            raise RuntimeError(
                f"subprocess.{name} is mocked, so the command can't start: end that patch before running "
                "one, or use a stub"
            )
