"""Interrupts commands, and closing, with alarms at random moments, and prints what that left behind.

Usage: python alarmed.py SEED ROUNDS. Each round is a process of its own, so that one can't spoil the next.
"""

import collections
import contextlib
import faulthandler
import gc
import io
import os
import random
import signal
import sys
import time
import timeit
import traceback
from pathlib import Path

from skyreach_testkit import Sandbox
from skyreach_testkit.process.runner import Runner

ALARMS_IN_COMMANDS = 8
OUTCOMES = {0: "clean", 1: "hung", 2: "process alive", 3: "collector off", 4: "handler lost", 5: "error"}
rings = []


class Alarm(BaseException):
    pass


def ring(*_):
    rings.append(None)
    raise Alarm


def run(sandbox):
    sandbox.run(["sh", "-c", "sleep 20 &"])


def run_for_long(sandbox):
    sandbox.run(["sleep", "20"])


def talk(sandbox):
    with sandbox.spawn(["sh", "-c", "sleep 20 & exec cat"]) as process:
        process.send_line("hello")
        process.expect("hello")
        process.close_stdin()
        process.wait()


def has_survivor(folder):
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            if os.readlink(link).startswith(str(folder)):
                return True
    return False


def ring_inside_close(_, frame):
    # No code can guard the first instruction of an __exit__, so this rings only once the runner is closing.
    if any(each.f_code is Runner.close.__code__ for each, _ in traceback.walk_stack(frame)):
        raise Alarm


def one_round(chance, span):
    def set_alarm():
        # Most of the delicate steps come early.
        signal.setitimer(signal.ITIMER_REAL, 1e-6 + span * chance.random() ** 2)

    signal.signal(signal.SIGALRM, ring)
    quiet = contextlib.redirect_stderr(io.StringIO())
    with quiet, contextlib.suppress(Alarm), Sandbox(project_root=".") as sandbox:
        run(sandbox)
        for _ in range(ALARMS_IN_COMMANDS):
            rings.clear()
            with contextlib.suppress(Alarm):
                set_alarm()
                chance.choice([run, run_for_long, talk])(sandbox)
                while not rings:  # Python drops an exception that is raised in a finalizer.
                    time.sleep(0.001)
        signal.signal(signal.SIGALRM, ring_inside_close)
        set_alarm()
    if has_survivor(sandbox.path):
        return 2
    if not gc.isenabled():
        return 3
    return 0 if signal.getsignal(signal.SIGALRM) is ring_inside_close else 4


def main(seed, rounds):
    with Sandbox(project_root=".") as sandbox:
        span = min(timeit.repeat(lambda: talk(sandbox), number=1, repeat=5))
    counts = collections.Counter()
    for number in range(rounds):
        child = os.fork()
        if not child:
            faulthandler.dump_traceback_later(15, exit=True, file=sys.__stderr__)
            try:
                os._exit(one_round(random.Random(f"{seed} {number}"), span))
            except BaseException:
                traceback.print_exc()
                os._exit(5)
        counts[OUTCOMES[os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])]] += 1
    print(dict(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
