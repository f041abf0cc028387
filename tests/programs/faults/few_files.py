import errno
import os
import resource

from skyreach_testkit import Isolation, Layout, Sandbox  # noqa: F401


def open_files():
    return set(map(int, os.listdir("/proc/self/fd")))


def at_each_limit(action, rooms=100, after_each=lambda: None):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    failures = 0
    for room in range(rooms):
        if room - failures == 10:  # After so many successes there is room for every step.
            break
        resource.setrlimit(resource.RLIMIT_NOFILE, (len(open_files()) - 1 + room, limits[1]))
        try:
            action()
        except OSError as error:
            assert error.errno == errno.EMFILE, error
            failures += 1
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        after_each()
    return failures
