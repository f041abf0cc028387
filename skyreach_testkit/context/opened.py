"""The facts about a sandbox that are settled when it opens."""

import os
from typing import NamedTuple

from ..isolation.policy import Enforcement
from ..launch.environ_watch import EnvironWatch
from ..storage.sandbox_paths import SandboxPaths
from ..system.locks import Lock
from .identity import TestIdentity
from .settings import Setup


class OpenedSandbox(NamedTuple):
    """Where an open sandbox is, and whose it is."""

    setup: Setup
    identity: TestIdentity
    paths: SandboxPaths
    lease: Lock  # Tells ``clean`` that the place is in use.
    project: str
    given_base: str  # As the test named it, perhaps through a link.
    start_folder: str  # The test's working directory at the opening.
    environ: EnvironWatch
    enforcement: Enforcement | None
    keep_variable: str
    keeps_passing: bool  # What that variable said at the opening. The test may clear its environment later.
    owner_pid: int

    @property
    def is_inherited(self) -> bool:
        """Whether this process is a fork of the one that opened the sandbox, and so must not end it."""
        return os.getpid() != self.owner_pid
