import threading

from skyreach_testkit import Layout, Sandbox
from tests.programs.faults.few_files import at_each_limit, open_files


def whole_test():
    with Sandbox(layout=Layout({"a/b": ""})) as box:
        box.stub("tool").on()
        box.spawn(["true"]).wait()
        box.run(["true"], tty=True)


whole_test()
before = open_files()
print(at_each_limit(whole_test))
for thread in threading.enumerate()[1:]:
    thread.join(10)
assert open_files() == before
