"""The last commands of a sandbox, as the report of a failure shows them."""

from collections.abc import Container
from dataclasses import dataclass

from ..text.display import counted
from .format import LOG

_MOST_REPORTED = 20


@dataclass
class _Item:
    """A command, or a note."""

    command_line: str  # Empty for a note.
    body: str
    began_at: int  # The position of its start.
    ended_at: int | None  # None while it runs.
    is_cut: bool = False
    result_number: int | None = None  # By this a failure says that it has shown the command.


class RecentCommands:
    """Keeps a sandbox's last few commands and notes, with all that still run, and counts the others.

    ``position`` counts the starts and ends so far, so that a report can leave out what came before its test.
    """

    def __init__(self) -> None:
        self.position = 0
        self._running: dict[int, _Item] = {}  # By the number in the record.
        self._ended: list[_Item] = []  # In the order of their ends.
        self._left_out: list[int] = []  # Where each command that was dropped had ended.

    def start(self, number: int, command_line: str) -> None:
        self.position += 1
        self._running[number] = _Item(command_line, "[still running]", self.position, None)

    def update(self, number: int, body: str, result_number: int | None, *, is_cut: bool) -> None:
        """Replace what is shown of a command that hasn't been ended here yet."""
        if item := self._running.get(number):
            item.body = body
            item.result_number = result_number
            item.is_cut = is_cut

    def end(self, number: int) -> None:
        self._add_ended(self._running.pop(number))

    def add(self, command_line: str, body: str, *, is_cut: bool = False) -> None:
        """Add a command that has ended already."""
        self._add_ended(_Item(command_line, body, self.position + 1, None, is_cut))

    def add_note(self, text: str) -> None:
        self.add(command_line="", body=text)

    def has_cut_output(self, since: int) -> bool:
        return any(item.is_cut for item in self._active_since(since))

    def transcript(self, shown_already: Container[int | None], since: int) -> str:
        """Return all that still runs, or has ended after that position."""
        left_out = sum(position > since for position in self._left_out)
        return _transcript(self._active_since(since), left_out, shown_already)

    def sequel(self, shown_already: Container[int | None], since: int) -> str:
        """Return only the commands that began after that position."""
        items = [item for item in self._active_since(since) if item.command_line and item.began_at > since]
        return _transcript(items, 0, shown_already)

    def _add_ended(self, item: _Item) -> None:
        self.position += 1
        item.ended_at = self.position
        self._ended.append(item)
        if len(self._ended) > _MOST_REPORTED:
            oldest = self._ended.pop(0)
            if oldest.command_line and oldest.ended_at:
                self._left_out.append(oldest.ended_at)

    def _active_since(self, since: int) -> list[_Item]:
        ended = [item for item in self._ended if item.ended_at and item.ended_at > since]
        running = list(self._running.values())[-_MOST_REPORTED:]
        return sorted(ended + running, key=lambda item: item.began_at)


def _transcript(items: list[_Item], left_out: int, shown_already: Container[int | None]) -> str:
    repeats = [item.result_number in shown_already for item in items]
    if all(repeats):
        return ""
    parts = [f"[{counted(left_out, 'earlier command')} in {LOG}]"] if left_out else []
    for item, is_repeat in zip(items, repeats, strict=True):
        body = "[shown above]" if is_repeat else item.body
        parts.append(f"{item.command_line}\n{body}".lstrip("\n"))
    return "\n\n".join(parts)
