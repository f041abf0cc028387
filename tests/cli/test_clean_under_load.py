import os
import random
import signal
import time

from tests.cli.harness import SENTINEL, CommandCase
from tests.support import PYTHON, needs_program, program


class UnderLoad(CommandCase):
    def assert_nothing_left(self):
        self.assertEqual((set(os.listdir(self.base)), self.left_in_tmp()), ({".gitignore", SENTINEL}, set()))

    def test_workers_with_the_same_titles_are_undisturbed_by_clean_in_a_loop(self):
        self.keep()
        worker = self.write(
            "worker.py",
            program("cli/busy_worker.py"),
        )
        loop = program("cli/cleaning_loop.py")
        cleaners = [self.spawn("-c", loop, program=[PYTHON]) for _ in range(2)]
        workers = [self.spawn(worker, program=[PYTHON]) for _ in range(4)]
        for process in cleaners:
            process.expect("Removed")
        for process in workers:
            process.expect("ready")
        for process in workers:
            process.send_line("go")
        results = [process.wait() for process in workers]
        self.write("stop", "")
        cleaned = [process.wait() for process in cleaners]
        for result in (*results, *cleaned):
            self.assertEqual((result.exit_code, result.stderr), (0, ""))
        self.assertEqual(len({path for result in results for path in result.stdout.splitlines()[1:]}), 240)
        said = "".join(result.stdout for result in cleaned)
        self.assertIn(": in use", said)
        self.assertNotIn("removed worker/", said)
        self.kit("clean")
        self.assert_nothing_left()

    @needs_program("git")
    def test_clean_removes_all_that_runs_killed_at_random_moments_left(self):
        run = self.write(
            "run.py",
            program("cli/endless_run.py"),
        )
        moments = random.Random(7)
        for _ in range(8):
            process = self.spawn(run, program=[PYTHON])
            process.expect("under way")
            time.sleep(moments.uniform(0, 0.12))
            process.send_signal(signal.SIGKILL)
            self.assertEqual(process.wait().exit_code, -signal.SIGKILL)
            self.assertNotIn("damaged", self.kit("list").stdout)
            self.kit("clean")
            self.assert_nothing_left()
