from tests.programs.faults.gevent_attempt import attempt

try:
    attempt()
except RuntimeError as error:
    assert "patch_all(thread=False, queue=False, subprocess=False)" in str(error), error
    open("still-free", "w").close()
    attempt(isolation=None)
    print("done")
