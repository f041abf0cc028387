"""The function of ``system/rerun.py`` for Windows. One command serves both cmd and PowerShell."""

from ..pasting import pasteable

# Each shell has its own way to set PYTHONPATH, and in both it would stay set.
_UNITTEST_FROM_FOLDER = "import sys, unittest; sys.path.insert(0, sys.argv.pop(1)); unittest.main(None)"


def python_command(python: str, args: list[str], import_root: str | None) -> str:
    """Return a command that runs Python with these arguments, and lets unittest import from that folder."""
    if import_root and args[:2] == ["-m", "unittest"]:
        args = ["-c", _UNITTEST_FROM_FOLDER, import_root, *args[2:]]
    return pasteable(python, *args)
