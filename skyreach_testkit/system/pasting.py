"""Commands for the user to paste: into a POSIX shell, or on Windows into cmd or PowerShell."""

import sys

if sys.platform == "win32":
    from ..text.display import one_line
    from .windows.batch import quoted
    from .windows.slashed import native

    def pasteable(*words: str) -> str:
        return one_line(" ".join(map(quoted, words)))

    def in_folder(folder: str, command: str) -> str:
        # Both shells know pushd, which also changes the drive. They share no way to join two commands.
        return f"pushd {pasteable(native(folder))}\n  {command}"

    def run_with(variable: str, value: str, command: str) -> str:
        return f"set {variable} to {value}, and run: {command}"
else:
    from ..text.display import quote

    def pasteable(*words: str) -> str:
        """Join words into a command that the shell reads back as the same words."""
        return quote(*words)

    def in_folder(folder: str, command: str) -> str:
        """Return what runs the command in another folder. A second line is indented by two spaces."""
        return f"(cd {quote(folder)} && {command})"

    def run_with(variable: str, value: str, command: str) -> str:
        """Return the end of a sentence that tells the user to run the command with a variable set."""
        return f"run: {variable}={value} {command}"
