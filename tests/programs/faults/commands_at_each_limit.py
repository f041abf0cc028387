from skyreach_testkit import Isolation, Sandbox
from tests.programs.faults.few_files import at_each_limit, open_files


def none_leaked():
    assert open_files() == before, options


failures = 0
# To hide the fake home, the kit holds each of its neighbours open, and those come and go.
with Sandbox(isolation=Isolation(deny_read=())) as box:
    for options in ({}, {"input": "x"}, {"tty": True}, {"tty": True, "input": "x"}):
        box.run(["true"], **options)
        before = open_files()
        failures += at_each_limit(lambda: box.run(["true"], **options), 12, none_leaked)
print(failures)
