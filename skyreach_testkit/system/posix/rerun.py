"""The function of ``system/rerun.py`` for Linux and macOS."""

from ...text.display import quote


def python_command(python: str, args: list[str], import_root: str | None) -> str:
    """Return a command that runs Python with these arguments, and lets it import from that folder."""
    command = quote(python, *args)
    if not import_root:
        return command
    # The user's own entries may be how the app, or the kit, is found.
    return f'PYTHONPATH={quote(import_root)}"${{PYTHONPATH:+:$PYTHONPATH}}" {command}'
