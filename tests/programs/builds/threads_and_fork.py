import os
import threading

from skyreach_testkit import Sandbox
from tests.programs.builds.suite import Case, tool


class Threads(Case):
    def test_it(self):
        paths, barrier = [], threading.Barrier(4)

        def ask():
            with Sandbox() as own:
                barrier.wait()
                paths.append(own.build_once(tool))

        threads = [threading.Thread(target=ask) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        self.assertEqual(paths, [self.build_once(tool)] * 4)

    def test_fork(self):
        with Sandbox() as own:
            path = own.build_once(lambda sandbox: None)
        if not os.fork():
            import atexit

            atexit._run_exitfuncs()
            os._exit(0)
        os.wait()
        self.assertTrue(path.exists())
