"""Interrupts commands with an alarm at random moments, and prints what that left behind.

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
import traceback
from pathlib import Path

from skyreach_testkit import Sandbox

OUTCOMES = {0: "clean", 1: "hung", 2: "process alive", 3: "collector off", 4: "handler lost", 5: "error"}


class Alarm(BaseException):
    pass


def ring(*_):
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


def one_round(action, delay):
    signal.signal(signal.SIGALRM, ring)
    with contextlib.redirect_stderr(io.StringIO()), Sandbox(project_root=".") as sandbox:
        sandbox.run(["true"])
        with contextlib.suppress(Alarm):
            signal.setitimer(signal.ITIMER_REAL, delay)
            action(sandbox)
            time.sleep(0.1)
            while signal.getitimer(signal.ITIMER_REAL)[0]:
                time.sleep(0.001)
    if has_survivor(sandbox.path):
        return 2
    if not gc.isenabled():
        return 3
    return 0 if signal.getsignal(signal.SIGALRM) is ring else 4


def main(seed, rounds):
    with Sandbox(project_root=".") as sandbox:
        talk(sandbox)  # The imports are done once.
        began = time.monotonic()
        talk(sandbox)
        span = time.monotonic() - began
    chance = random.Random(seed)
    counts = collections.Counter()
    for _ in range(rounds):
        action = chance.choice([run, run_for_long, talk])
        delay = 1e-6 + span * chance.random() ** 2  # Most of the delicate steps come early.
        child = os.fork()
        if not child:
            faulthandler.dump_traceback_later(15, exit=True, file=sys.__stderr__)
            try:
                os._exit(one_round(action, delay))
            except BaseException:
                traceback.print_exc()
                os._exit(5)
        counts[OUTCOMES[os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])]] += 1
    print(dict(counts))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
