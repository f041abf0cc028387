"""What an exception says about a test. The runners are looked up, never imported."""

from __future__ import annotations

import sys

NOT_FAILURES = ("passed", "skipped", "expected failure")

# In this order, because pytest's XFailed is a Failed.
_ENDINGS = (
    ("builtins", "KeyboardInterrupt", "interrupted"),
    ("unittest", "SkipTest", "skipped"),
    ("_pytest.outcomes", "Skipped", "skipped"),
    ("_pytest.outcomes", "XFailed", "expected failure"),
    ("_pytest.outcomes", "Failed", "failed"),
    ("builtins", "AssertionError", "failed"),
)


def outcome_of(error: BaseException | None) -> str:
    for module, name, outcome in _ENDINGS:
        if isinstance(error, getattr(sys.modules.get(module), name, ())):
            return outcome
    return "passed" if error is None else "error"
