"""A ``TestCase`` that pytest runs. This is the one place that touches pytest's private attributes."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any


class PytestItem:
    """One test of pytest's. It is also what pytest gives to a ``TestCase`` as its result."""

    def __init__(self, item: Any) -> None:
        self.node: str = item.nodeid
        self._item = item
        self._phase = "call"
        self._report = ""

    @classmethod
    def behind(cls, result: object) -> PytestItem | None:
        return cls(result) if hasattr(result, "add_report_section") else None

    def add_report(self, report: str) -> None:
        """Attach the report to pytest's output. Later calls do nothing."""
        if self._report:
            return
        self._report = f"{report}\n"
        item = self._item
        if self._phase == "teardown":
            item.add_report_section("teardown", "stderr", self._report)
        elif len(getattr(item, "_excinfo", None) or ()) > 1:
            # pytest shows a test's second ending, such as a failure after a skip, as an error in teardown.
            item.addfinalizer(lambda: item.add_report_section("teardown", "stderr", self._report))
        else:
            item.add_report_section("call", "stderr", self._report)
            item.addfinalizer(self.withdraw_report)

    def withdraw_report(self) -> None:
        """Take the report out again, or pytest would repeat it with each later failure of the test."""
        with contextlib.suppress(AttributeError, ValueError):
            self._item._report_sections.remove(("call", "stderr", self._report))

    def wrap_postponed_teardown(self, wrapper: Callable[[Callable[[], None]], None]) -> bool:
        """Hand tearDown to the wrapper if ``--pdb`` has put it off until after run(). Tell whether it has."""
        postponed = getattr(self._item, "_explicit_tearDown", None)
        if postponed is None:
            return False

        def tear_down() -> None:
            self._phase = "teardown"
            wrapper(postponed)

        self._item._explicit_tearDown = tear_down
        return True
