"""A ``TestCase`` that pytest runs."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..system.runners import is_pytest_item

__unittest = __tracebackhide__ = True


class PytestItem:
    """One test of pytest's. It is also what pytest gives to a ``TestCase`` as its result."""

    def __init__(self, item: Any) -> None:
        self.node: str = item.nodeid
        self.fixtures: list[str] = item.fixturenames
        self._item = item
        self._is_reported = False

    @classmethod
    def behind(cls, result: object) -> PytestItem | None:
        return cls(result) if is_pytest_item(result) else None

    def add_report(self, report: str) -> None:
        """Add the report to the text of the test's next failure. Later calls do nothing."""
        from ..session import pytest_listener  # Only now, since it imports pytest.

        if not self._is_reported:
            self._is_reported = True
            pytest_listener.listen(self._item).add_report(report)

    def wrap_postponed_teardown(self, wrapper: Callable[[Callable[[], None]], None]) -> bool:
        """Hand tearDown to the wrapper if ``--pdb`` has put it off until after run(). Tell whether it has."""
        postponed = getattr(self._item, "_explicit_tearDown", None)
        if postponed is None:
            return False
        self._item._explicit_tearDown = lambda: wrapper(postponed)
        return True
