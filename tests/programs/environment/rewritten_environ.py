import ctypes

getenv = ctypes.CDLL(None).getenv
getenv.restype = ctypes.c_void_p
ctypes.memset(getenv(b"GIT_DIR"), 0, len("/nowhere"))  # As setproctitle does.
from skyreach_testkit import Sandbox

with Sandbox() as box:
    box.assert_exit(box.run(["sh", "-c", "echo $TZ $GIT_DIR"]), stdout="UTC\n")
