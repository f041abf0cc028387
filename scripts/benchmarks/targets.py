"""The costs that have a target: the highest ratio to a baseline that a release should have."""

import contextlib
from argparse import Namespace
from functools import partial

from .programs import python_program
from .sides import OTHER, Side, compare_sides, new_project, with_other_kit
from .timing import compare, cpu_time, is_installed, medians

TRANSCRIPT = """\
  $ mkdir notes
  $ printf 'rope\\nmap\\n' > notes/list
  $ sort notes/list
  map
  rope
  $ wc -l < notes/list
  \\s*2 (re)
  $ grep lamp notes/list
  [1]
  $ ls notes
  l* (glob)
  $ echo done
  done
  $ rm -r notes
"""


def whole_test(options: Namespace) -> None:
    """A whole test that runs true. CPU time."""
    rows = {"unittest": ("with_kit.Plain.test_true", "by_hand.Plain.test_true")}
    if is_installed("pytest"):
        rows["pytest"] = ("with_fixture.py::test_true", "by_hand_in_pytest.py::test_true")
    for runner, (test, by_hand) in rows.items():
        baselines = {"by hand": Side(by_hand), OTHER: with_other_kit(Side(test), options)}
        label = f"A test that runs true under {runner}"
        compare_sides(
            label, Side(test), baselines, options, rounds=40, tests_per_turn=10, targets={OTHER: 0.65}
        )


def importing(options: Namespace) -> None:
    """The import, and a whole run of one test, which also pays for what is imported late. CPU time."""
    rounds = min(options.rounds, 30)
    with contextlib.ExitStack() as stack:
        projects = [stack.enter_context(new_project())]
        if options.against:
            projects.append(stack.enter_context(new_project(options.against)))

        def times(by_hand: list[str], with_kit: list[str]) -> list[float]:
            works = [partial(project.run_python, *with_kit) for project in projects]
            return medians(rounds, partial(projects[0].run_python, *by_hand), *works, clock=cpu_time)

        bare, own, *others = times(
            ["-c", "import unittest"], ["-c", "from skyreach_testkit import Layout, SandboxTestCase"]
        )
        compare("Starting Python with the imports, against by hand", own, bare)
        for other in others:
            compare(f"The import over unittest's own, against {OTHER}", own - bare, other - bare, target=0.6)

        bare, own, *others = times(
            ["-m", "unittest", "by_hand.Plain.test_true"], ["-m", "unittest", "with_kit.Plain.test_true"]
        )
        compare("A whole run of one test, against by hand", own, bare)
        for other in others:
            compare(f"A whole run of one test, against {OTHER}", own, other)


def transcripts(options: Namespace) -> None:
    """A whole run of 40 cram files with 8 small commands each. CPU time."""
    if not is_installed("prysk"):
        return
    with new_project() as project:
        (project.path / "cram").mkdir()
        for number in range(40):
            (project.path / f"cram/{number}.t").write_text(TRANSCRIPT)
        kit = partial(project.run_python, "-m", "unittest", "with_transcripts")
        prysk = partial(project.run_python, "-m", "prysk", "cram")
        times = medians(min(options.rounds, 10), kit, prysk, clock=cpu_time)
    compare("40 small transcripts, against prysk", *times, target=1.2)


def screen(options: Namespace) -> None:
    """Ten keys to a curses menu that is idle between them, each with an expect_screen. Wall time."""
    side = Side("with_kit.Menu.test_ten_keys")
    peer = Side("with_pexpect.Plain.test_ten_keys") if is_installed("pexpect", "pyte") else None
    baselines = {"pexpect and pyte": peer, OTHER: with_other_kit(side, options)}
    label = "Ten keys with their screens"
    compare_sides(label, side, baselines, options, rounds=10, clock="wall", targets={OTHER: 0.2})


def stub(options: Namespace) -> None:
    """A whole test in which a shell calls a stub 20 times. By hand the stub is a script. CPU time."""
    side = Side("with_kit.Plain.test_stub")
    baselines = {"by hand": Side("by_hand.Plain.test_stub"), OTHER: with_other_kit(side, options)}
    compare_sides("A test with 20 calls to a stub", side, baselines, options, rounds=20, targets={OTHER: 0.3})


def hidden(options: Namespace) -> None:
    """A whole test that hides sed and runs true, from the second test on. CPU time."""
    side, baselines = Side("with_kit.Hidden.test_true"), {"none": Side("with_kit.Plain.test_true")}
    label = "A test with a hidden program"
    compare_sides(label, side, baselines, options, rounds=20, tests_per_turn=5, targets={"none": 1.3})


def unchanged(options: Namespace) -> None:
    """assertUnchanged around nothing, in a git repository. By hand it is git status, twice. CPU time."""
    side = Side("with_kit.WithGit.test_unchanged")
    baselines = {"by hand": Side("by_hand.Plain.test_unchanged"), OTHER: with_other_kit(side, options)}
    label = "assertUnchanged with git"
    compare_sides(label, side, baselines, options, rounds=30, tests_per_turn=3, targets={OTHER: 0.65})


def spawn(options: Namespace) -> None:
    """A whole test that starts cat on pipes, has three exchanges with it, and waits for its end. CPU time."""
    side = Side("with_kit.Plain.test_exchanges")
    peer = Side("with_pexpect.Plain.test_exchanges") if is_installed("pexpect") else None
    baselines = {"pexpect": peer, OTHER: with_other_kit(side, options)}
    label = "spawn with three exchanges"
    compare_sides(label, side, baselines, options, rounds=30, tests_per_turn=10, targets={"pexpect": 3.5})


MEASURES = {
    "test": whole_test,
    "import": importing,
    "transcripts": transcripts,
    "screen": screen,
    "stub": stub,
    "hidden": hidden,
    "unchanged": unchanged,
    "spawn": spawn,
    "python": python_program,
}
