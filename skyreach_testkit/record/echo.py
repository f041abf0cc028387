"""Prints each command, its output as it comes, and its end, for ``SKYREACH_ECHO=1``."""

import collections
import threading

from ..settings.identity import runner
from ..terminal.plain_text import OutputDecoder
from ..text.display import hidden_excerpt, say, shortened, visible
from .secrets import Secrets


class _Stderr:
    """The stderr that all echoes share. Each piece of output is headed by its source when that changes."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._source: object = None
        self._is_mid_line = False

    def line(self, text: str, source: object) -> None:
        with self._lock:
            say(f"\n{text}" if self._is_mid_line else text, runner.stderr())
            self._is_mid_line = False
            self._source = source

    def output(self, text: str, source: object, heading: str) -> None:
        with self._lock:
            if source != self._source:
                self.line(heading, source)
            say(text, runner.stderr(), end="")
            self._is_mid_line = not text.endswith("\n")


_stderr = _Stderr()


class CommandEcho:
    """The ``Listener`` that prints one command."""

    def __init__(self, secrets: Secrets, command_line: str) -> None:
        self._secrets = secrets
        self._command_line = command_line
        self._decoders: dict[str, OutputDecoder] = collections.defaultdict(OutputDecoder)
        self._held_back: dict[str, str] = {}  # For each stream, an end that may be the start of a secret.

    def started(self) -> None:
        _stderr.line(self._secrets.scrub_message(self._command_line), id(self))

    def printed(self, stream: str, data: bytes) -> None:
        self._show(stream, data, is_last=False)

    def ended(self, last_line: str) -> None:
        """Show what was held back, and then the line that says how the command ended."""
        for stream in list(self._decoders):
            self._show(stream, b"", is_last=True)
        _stderr.line(f"{last_line} {self._short_command()}", None)

    def _show(self, stream: str, data: bytes, *, is_last: bool) -> None:
        text = self._held_back.get(stream, "") + self._decoders[stream].decode(data, is_last)
        text = self._secrets.scrub_message(text.replace("\r\n", "\n"))
        text = hidden_excerpt(text) if is_last else text  # The kit may have ended the program mid-secret.
        self._held_back[stream] = "" if is_last else self._secrets.unfinished_secret(text)
        if shown := text.removesuffix(self._held_back[stream]):
            _stderr.output(visible(shown), (id(self), stream), f"[{stream}] {self._short_command()}")

    def _short_command(self) -> str:
        """Return the start of the command, which tells the output of programs that run at once apart."""
        first_line, _, _ = self._secrets.scrub_message(self._command_line).removeprefix("$ ").partition("\n")
        return shortened(first_line, 60)
