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
    number: int | None  # In the record, if it is there.
    is_cut: bool
    result_number: int | None = None  # By this a failure says that it has shown the command.


class RecentCommands:
    """Keeps a sandbox's last few commands and notes, and counts the earlier commands."""

    def __init__(self) -> None:
        self._items: list[_Item] = []
        self._left_out = 0

    def add(self, command_line: str, body: str, number: int | None = None, *, is_cut: bool = False) -> None:
        self._items.append(_Item(command_line, body, number, is_cut))
        if len(self._items) > _MOST_REPORTED:
            oldest = self._items.pop(0)
            if oldest.command_line:
                self._left_out += 1

    def add_note(self, text: str) -> None:
        self.add(command_line="", body=text)

    def finish(self, number: int, body: str, result_number: int | None, *, is_cut: bool) -> None:
        for item in self._items:
            if item.number == number:
                item.body = body
                item.result_number = result_number
                item.is_cut = is_cut

    def has_cut_output(self) -> bool:
        return any(item.is_cut for item in self._items)

    def transcript(self, shown_already: Container[int | None]) -> str:
        repeats = [item.result_number in shown_already for item in self._items]
        if all(repeats):
            return ""
        parts = []
        if self._left_out:
            parts.append(f"[{counted(self._left_out, 'earlier command')} in {LOG}]")
        for item, is_repeat in zip(self._items, repeats, strict=True):
            body = "[shown above]" if is_repeat else item.body
            parts.append(f"{item.command_line}\n{body}".lstrip("\n"))
        return "\n\n".join(parts)
