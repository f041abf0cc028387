"""The warning for a stub that came too late for the program that the test was talking to."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ..process.runner import Runner

if TYPE_CHECKING:
    from ..stubs.stub import Stub


class LateStub:
    """A stub that has just been made, and the running programs whose ``PATH`` lacks the stubs' folder.

    Such a program may be a server, and the stub meant for its clients. So there is a complaint only if the
    test goes on to send input to that program, and starts nothing that could call the stub.
    """

    def __init__(self, stub: Stub, runner: Runner) -> None:
        self._stub = stub
        self._runner = runner
        self._commands_before = runner.commands_started
        running = runner.running()
        self._sent_before = {job: len(job.streams.sent) for job in running}
        self._is_within_reach = any(str(stub.path.parent) in job.launch.search_path for job in running)

    def complaint(self) -> str:
        if self._is_within_reach or self._stub.calls or self._runner.commands_started > self._commands_before:
            return ""
        path = self._stub.path
        for job, count in self._sent_before.items():
            sent_since = b"".join(job.streams.sent[count:])
            if sent_since and os.fsencode(path.parent) not in sent_since:
                return (
                    f"the stub {path.name!r} was never called, and isn't on the PATH of this program, which "
                    f"was running already:\n{job.launch.command_line}\nMake the stub before spawn."
                )
        return ""
