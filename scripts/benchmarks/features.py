"""Single features, against a peer or work by hand, and against a tenth of the input."""

from argparse import Namespace

from .sides import OTHER, Side, compare_sides, with_other_kit
from .timing import is_installed


def tty(options: Namespace) -> None:
    """One more command on a terminal, where a fork costs more in a large test process. CPU time."""
    for label, megabytes in (("true with tty=True", 0), ("The same in a process of 500 MB", 500)):
        side = Side("with_kit.Large.test_on_a_terminal", size=megabytes)
        on_pipes = Side("with_kit.Large.test_on_pipes", size=megabytes)
        baselines = {"pipes": on_pipes, OTHER: with_other_kit(side, options)}
        compare_sides(label, side, baselines, options, rounds=15, tests_per_turn=5)


def snapshot(options: Namespace) -> None:
    """A whole test under pytest with one snapshot that matches. CPU time."""
    if not is_installed("pytest"):
        return
    for lines in (10, 1000):
        side = Side("with_fixture.py::test_snapshot", size=lines, has_snapshots=True)
        peer = Side("with_syrupy.py::test_snapshot", size=lines, has_snapshots=True, plugins=("syrupy",))
        baselines = {"syrupy": peer if is_installed("syrupy") else None, OTHER: with_other_kit(side, options)}
        label = f"A test with a snapshot of {lines:,} lines"
        compare_sides(label, side, baselines, options, rounds=15, tests_per_turn=10)


def mismatch(options: Namespace) -> None:
    """A snapshot of 10 MB in which each thousandth line differs. CPU time."""
    side, tenth = (
        Side("with_kit.Plain.test_mismatch", size=size, has_snapshots=True) for size in (10**7, 10**6)
    )
    baselines = {"a tenth": tenth, OTHER: with_other_kit(side, options)}
    compare_sides("A 10 MB snapshot mismatch", side, baselines, options, rounds=1)


def checks(options: Namespace) -> None:
    """One check on 10,000 lines or items that passes, and Unordered when it fails. CPU time."""
    for label, name in (
        ("Unordered of 10,000 lines", "unordered"),
        ("Unordered of 10,000 lines that fails", "unordered_fails"),
        ("Lacks over 10,000 lines", "lacks"),
        ("ABSENT in 10,000 items", "absent"),
        ("The exact bytes of 10,000 lines", "bytes"),
    ):
        side, tenth = (Side(f"with_checks.Checks.test_{name}", size=size) for size in (10_000, 1000))
        baselines = {"a tenth": tenth}
        if name == "unordered":
            baselines["sorted"] = Side("with_checks.Checks.test_sorted_by_hand", size=10_000)
        compare_sides(label, side, baselines, options, rounds=10)


def actions(options: Namespace) -> None:
    """Ten clicks, pastes or resizes in a curses menu, each with an expect_screen. Wall time."""
    for name in ("clicks", "pastes", "resizes"):
        side, keys = Side(f"with_kit.Menu.test_ten_{name}"), Side("with_kit.Menu.test_ten_keys")
        compare_sides(f"Ten {name} with their screens", side, {"keys": keys}, options, rounds=5, clock="wall")


MEASURES = {"tty": tty, "snapshot": snapshot, "mismatch": mismatch, "checks": checks, "actions": actions}
