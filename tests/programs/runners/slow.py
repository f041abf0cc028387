import asyncio  # noqa: F401
import unittest  # noqa: F401

from skyreach_testkit import Isolation, SandboxMixin

ISOLATION = Isolation(allow_write=["started"])
SLOW = ["sh", "-c", 'echo $$ > "$0"; exec sleep 600', "{project}/started"]


class Waiting(SandboxMixin):
    isolation, command_timeout = ISOLATION, None

    def wait(self):
        self.run_command(entry=SLOW)
