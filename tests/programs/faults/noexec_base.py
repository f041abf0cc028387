from skyreach_testkit import Sandbox
from skyreach_testkit.cli import main

for start in (lambda box: box.stub("seq"), lambda box: box.run(["sh", "-c", "seq 1"])):
    with Sandbox(aliases={"seq": ["true"]}) as box:
        for _ in range(2):
            try:
                start(box)
            except PermissionError as error:
                assert "noexec: set TEST_REPO_BASE" in str(error)
            else:
                raise AssertionError("the real program would run")
assert main(["doctor"]) == 1
print("done")
