"""End-to-end tests of command-line programs and REPLs, each in a sandbox of its own."""

import os as _os

__version__ = "0.5.0"

# For system/first_environ.py, which loads late. By then the suite may have set variables of its own.
_ENVIRON_AT_IMPORT = dict(_os.environ)

# App code imports the resolver, and must not pay for unittest, subprocess or even typing.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .checks.changes import Changes
    from .checks.shapes import ABSENT, REFUSED, Unordered
    from .files.layout import Layout
    from .isolation.policy import DEFAULT_DENY_READ, Isolation
    from .process.conversation import Process
    from .process.result import CommandFailed, CommandResult, CommandTimeout, OutputLimitExceeded
    from .repo_root import get_repo_path, get_repo_root
    from .runners.case import SandboxMixin, SandboxTestCase
    from .sandbox import Sandbox
    from .skyreach import SKYREACH_LAYOUT, run_scribe, run_weave, with_temp_repo
    from .snapshots.patterns import DEFAULT_REDACTIONS
    from .stubs.stub import Call, Reply, Stub
    from .system.warning import SandboxWarning
    from .terminal.emulator import TerminalState
    from .text.matching import Contains, Lacks
else:
    _MODULES = {
        "checks.changes": ("Changes",),
        "runners.case": ("SandboxMixin", "SandboxTestCase"),
        "process.conversation": ("Process",),
        "isolation.policy": ("DEFAULT_DENY_READ", "Isolation"),
        "process.result": ("CommandFailed", "CommandResult", "CommandTimeout", "OutputLimitExceeded"),
        "repo_root": ("get_repo_path", "get_repo_root"),
        "files.layout": ("Layout",),
        "sandbox": ("Sandbox",),
        "skyreach": ("SKYREACH_LAYOUT", "run_scribe", "run_weave", "with_temp_repo"),
        "snapshots.patterns": ("DEFAULT_REDACTIONS",),
        "stubs.stub": ("Call", "Reply", "Stub"),
        "system.warning": ("SandboxWarning",),
        "terminal.emulator": ("TerminalState",),
        "text.matching": ("Contains", "Lacks"),
        "checks.shapes": ("ABSENT", "REFUSED", "Unordered"),
    }

    def __getattr__(name: str) -> object:
        import importlib

        for module, names in _MODULES.items():
            if name in names:
                try:
                    # This hands the test runner down, as to a plain `with Sandbox()`.
                    if module != "repo_root":
                        importlib.import_module(f"{__name__}.runners")
                    # Not kept here: a test may undo the import, as mock.patch.dict(sys.modules) does.
                    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
                except AttributeError as error:  # `from ... import` would take it for a missing name.
                    raise ImportError(f"{__name__}.{name} failed to load: {error}") from error
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


del TYPE_CHECKING, _os

__all__ = [
    "ABSENT",
    "DEFAULT_DENY_READ",
    "DEFAULT_REDACTIONS",
    "REFUSED",
    "SKYREACH_LAYOUT",
    "Call",
    "Changes",
    "CommandFailed",
    "CommandResult",
    "CommandTimeout",
    "Contains",
    "Isolation",
    "Lacks",
    "Layout",
    "OutputLimitExceeded",
    "Process",
    "Reply",
    "Sandbox",
    "SandboxMixin",
    "SandboxTestCase",
    "SandboxWarning",
    "Stub",
    "TerminalState",
    "Unordered",
    "get_repo_path",
    "get_repo_root",
    "run_scribe",
    "run_weave",
    "with_temp_repo",
]
