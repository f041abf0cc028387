from tests.process.running import ProcessCase, needs_proc

# In a process of its own, since the limit would starve the test runner.
AT_THE_LIMIT = """
import errno, os, resource
from skyreach_testkit import Sandbox

def open_files():
    return set(map(int, os.listdir("/proc/self/fd")))

limits, failures = resource.getrlimit(resource.RLIMIT_NOFILE), 0
with Sandbox() as box:
    for options in ({}, {"input": "x"}, {"tty": True}, {"tty": True, "input": "x"}):
        box.run(["true"], **options)
        before = open_files()
        for room in range(12):
            resource.setrlimit(resource.RLIMIT_NOFILE, (len(before) - 1 + room, limits[1]))
            try:
                box.run(["true"], **options)
            except OSError as error:
                assert error.errno == errno.EMFILE, error
                failures += 1
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            assert open_files() == before, (options, room)
print(failures)
"""


class OpenFiles(ProcessCase):
    @needs_proc
    def test_a_start_that_fails_at_the_limit_leaks_none(self):
        done = self.python("-c", AT_THE_LIMIT)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertGreater(int(done.stdout), 20)
