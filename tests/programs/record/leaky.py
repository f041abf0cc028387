"""A test for each plan in plans.json. It spreads a secret about, and then ends as the plan says."""

import json
import os
import signal
from pathlib import Path

from skyreach_testkit import Layout, Sandbox, SandboxTestCase
from skyreach_testkit.storage import watcher

PLANS = json.loads(Path(__file__).with_name("plans.json").read_text())
for plan in PLANS:
    if plan["source"] == "removed":
        del os.environ[plan["name"]]


def sh(script, *args):
    return ["sh", "-c", script, *args]


class Leaky(SandboxTestCase):
    strict_sandbox = True

    def spread(self, plan):
        secret, text = plan["secret"], plan["text"]
        if plan["source"] in ("given", "withheld"):
            self.sandbox.env[plan["name"]] = secret
        self.run_command(sh('printf %s "$0"; cat >&2', text), input=text)
        self.run_command(sh('printf %s "$0"', text), tty=True)
        self.run_command(sh('printf %s "$0" > saved', text))
        if plan["may_name_a_file"]:
            self.run_command(["touch", f"made-{secret[:200]}"])
        daemon = 'read go < go; printf %s "$0"; echo > done; while :; do sleep 1; done'
        self.run_command(sh('mkfifo go done; sh -c "$1" "$0" &', text, daemon))
        self.run_command(sh("echo > go; read word < done"))

    def stuck(self, plan):
        """Start a program that has printed its text up to the middle of the secret."""
        start = plan["text"][: plan["cut"]]
        process = self.spawn(sh(f'printf %.{len(start)}s "$0"; read word', plan["text"]))
        process.wait_until(lambda: process.stdout == start)
        return process

    def failure(self, plan):
        self.assertExit(self.run_command(["printf", "%s", plan["text"]]), stdout="other")

    def error(self, plan):
        self.run_command(sh('printf %s "$0" >&2; exit 1', plan["text"]), check=True)

    def crash(self, plan):
        self.run_command(sh('printf %s "$0" >&2; kill -KILL $$', plan["text"]))

    def flood(self, plan):
        self.run_command(["printf", "%s", plan["text"]], max_output=plan["cut"])

    def timeout(self, plan):
        self.stuck(plan).wait(0)

    def missed_text(self, plan):
        self.stuck(plan).expect("never", timeout=0)

    def early_exit(self, plan):
        process = self.spawn(["printf", "%s", plan["text"]])
        process.expect(plan["text"][: plan["cut"]])
        process.expect("never")

    def predicate(self, plan):
        self.assertExit(self.run_command(["printf", "%s", plan["text"]]), stdout=lambda text: False)

    def kept(self, plan):
        self.stuck(plan)
        self.sandbox.keep(plan["secret"])

    def build(self, plan):
        def make(box):
            box.run(["touch", f"built-{plan['secret'][:200]}"], env=dict(self.sandbox.env), check=True)

        with Sandbox(layout=Layout.from_build(make), env=dict(self.sandbox.env)) as copy:
            copy.run(["ls"])
            self.fail()

    def interrupt(self, plan):
        self.stuck(plan)
        raise KeyboardInterrupt

    def kill(self, plan):
        self.stuck(plan)
        for kind, *details in list(watcher._watched):  # Leave the processes to clean.
            watcher.forget(kind, tuple(details))
        os.kill(os.getpid(), signal.SIGKILL)


def case_of(plan):
    def test(self):
        self.spread(plan)
        getattr(self, plan["ending"])(plan)

    return test


for number, plan in enumerate(PLANS):
    setattr(Leaky, f"test_{number:03}", case_of(plan))
