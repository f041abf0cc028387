"""What the tests of timeouts, ending and isolation share."""

import contextlib
import io
import os
import signal
import subprocess
from pathlib import Path

from tests.support import PYTHON, ScratchCase, is_running, sh, skip_unless

# Quick to start, and unknown to coverage.py.
BARE_PYTHON = (PYTHON, "-I", "-S")

needs_proc = skip_unless(os.path.exists("/proc/self/stat"), "/proc")

# Ways to start a process in the background. Each leaves the file <name>.pid once it is in position.
SLEEPER = """sh -c 'echo $$ > {0}.new; mv {0}.new {0}.pid; exec sleep 100'"""
BACKGROUND = {
    "plain": "{} &",
    "deaf": "(trap '' TERM; exec {}) &",
    "own_session": "setsid {} &",
    "daemon": "(trap '' TERM; setsid {} &)",
    "no_environment": "env -i PATH=$PATH {} &",
    "orphan_with_no_environment": "(env -i PATH=$PATH {} &)",
    "own_session_with_no_environment": "setsid env -i PATH=$PATH {} &",
}
# Once its parent has gone, nothing ties the last kind to the sandbox.
TRACEABLE_ORPHANS = [kind for kind in BACKGROUND if kind != "own_session_with_no_environment"]


def in_background(*kinds):
    """Shell code that starts one process of each kind, and waits until all are in position."""
    starts = [BACKGROUND[kind].format(SLEEPER.format(kind)) for kind in kinds]
    return "\n".join([*starts, *(f"until [ -e {kind}.pid ]; do sleep 0.01; done" for kind in kinds), ""])


def start_time(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[19]
    return None


class ProcessCase(ScratchCase):
    def pids(self, folder):
        """The processes that left a pid file here. Any that the kit misses are ended after the test."""
        found = {path.stem: int(path.read_text()) for path in folder.glob("*.pid")}
        for pid in found.values():
            self.addCleanup(self._end, pid, start_time(pid))
        return found

    def _end(self, pid, started):
        if started is not None and started == start_time(pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def bystander(self, args=("sleep", "100"), **options):
        process = self.enter(subprocess.Popen(args, **options))
        self.addCleanup(process.kill)
        return process

    def assertEnded(self, pids):
        self.assertTrue(pids)
        self.assertEqual([name for name, pid in pids.items() if is_running(pid)], [])

    def assertRunning(self, pids):
        self.assertTrue(pids)
        self.assertEqual([name for name, pid in pids.items() if not is_running(pid)], [])

    def report_of_failure(self, action, **settings):
        """What the kit prints when a test does this in a sandbox, and then fails."""
        stderr = io.StringIO()
        with (
            contextlib.redirect_stderr(stderr),
            self.assertRaises(ZeroDivisionError),
            self.new_sandbox(**settings) as sandbox,
        ):
            action(sandbox)
            raise ZeroDivisionError
        return stderr.getvalue()


class IsolationCase(ProcessCase):
    def assertRefused(self, sandbox, script, *args):
        result = sh(sandbox, script, *args)
        # Any exit code will do, since the refusal may be a child's. Reading it keeps the kit from warning.
        self.assertIn("Permission denied", result.stderr, f"{result}, exit code {result.exit_code}")

    def assertReads(self, sandbox=None, *, yes=(), no=(), **settings):
        """Create these files, relative to the real home, and check which of them a command can read."""
        paths = [self.write(os.path.normpath(self.home / path), f"{path}\n") for path in (*yes, *no)]
        sandbox = sandbox or self.sandbox(**settings)
        result = sandbox.run(["cat", *paths])
        self.assertEqual(result.stdout.splitlines(), list(yes), result)
        self.assertEqual(result.stderr.count("Permission denied"), len(no), result)
        return sandbox
