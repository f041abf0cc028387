"""Which test a sandbox belongs to, and how to run that test again."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

from ..repo_root import _find_project_root
from ..text.arguments import StrPath
from ..text.display import quote

_KIT = __name__.partition(".")[0]
_NOT_THE_CALLER = (_KIT, "contextlib", "unittest")


@dataclass(frozen=True)
class Origin:
    file: str | None
    function: str
    test_id: str
    # Arguments for Python, and the PYTHONPATH that they need.
    rerun: tuple[str, ...] = ()
    import_root: str | None = None

    @classmethod
    def of_caller(cls) -> Origin:
        frame: FrameType = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _NOT_THE_CALLER:
            frame = frame.f_back
        file, function = frame.f_globals.get("__file__"), frame.f_code.co_name
        module = frame.f_globals.get("__name__")
        if file is None or file.startswith("<"):
            return cls(None, function, f"{module}.{function}")
        file = os.path.abspath(file)
        if node := os.environ.get("PYTEST_CURRENT_TEST", "").rpartition(" ")[0]:
            name = node.partition("::")[2]
            if file.endswith(node.partition("::")[0]):
                return cls(file, function, node, ("-m", "pytest", f"{file}::{name}"))
        return cls(file, function, f"{module}.{function}", (file,) if module == "__main__" else ())

    @property
    def suite(self) -> str:
        return os.path.splitext(os.path.basename(self.file))[0] if self.file else "sandbox"

    def rerun_command(self) -> str:
        return rerun_command("python", self.rerun, self.import_root, os.getcwd())

    def project_root(self, chosen: StrPath | None) -> Path:
        folder = os.path.dirname(self.file) if self.file else os.getcwd()
        if chosen is None:
            return _find_project_root(folder)
        root = Path(os.path.abspath(os.path.join(folder, chosen)))
        if not root.is_dir():
            raise NotADirectoryError(
                f"project_root is {root}, which is not a folder; a relative one starts at {folder}"
            )
        return root


def rerun_command(python: str, args: Sequence[str], import_root: str | None, folder: str) -> str:
    """The shell command that runs a test again from ``folder``."""
    command = quote(python, *(arg.removeprefix(f"{folder}/") for arg in args))
    if not import_root or import_root == folder:
        return command
    # The user's own entries may be how the app, or the kit, is found.
    return f'PYTHONPATH={quote(import_root)}"${{PYTHONPATH:+:$PYTHONPATH}}" {command}'
