import signal
import sys

from skyreach_testkit import Sandbox

with Sandbox() as box:
    program = box.spawn([sys.executable, "-c", "input('up')"])
    program.expect("up")
    program.send_signal(signal.CTRL_BREAK_EVENT)
