import signal

from skyreach_testkit import Sandbox

for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGCHLD):
    signal.signal(number, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
assert signal.getsignal(signal.SIGINT) == signal.SIG_IGN
with Sandbox(timeout=30) as box:
    box.assert_exit(box.run(["false"]), 1)
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        box.assert_exit(box.run(["sh", "-c", f"ulimit -c 0; kill -{number:d} $$"]), -number)
    process = box.spawn(["cat"], tty=True)
    process.send_line("up")
    process.expect("up\nup")
    process.send("\x03")
    box.assert_exit(process.wait(), -signal.SIGINT)
    print("done")
