"""The methods of the mixin that start programs, and that set what those meet."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from .. import skyreach
from ..context.keywords import RunKeywords, ScribeKeywords, SpawnKeywords
from ..process.conversation import Process
from ..process.result import CommandResult
from ..sandbox import Sandbox
from ..text.arguments import StrPath
from ..text.docstrings import with_details_of
from .attributes import Attributes

if TYPE_CHECKING:
    from typing_extensions import Unpack  # Type checkers have it built in, and typing lacks it on 3.10.

    from ..stubs.stub import Stub

__unittest = __tracebackhide__ = True


class Running(Attributes):
    """The part of the mixin that runs commands."""

    @with_details_of(skyreach.type_commands)
    def run_scribe(
        self,
        commands: Iterable[str],
        *,
        ensure_finalize: bool = True,
        ensure_exit: bool = True,
        prompt: str | re.Pattern[str] | None = None,
        **options: Unpack[ScribeKeywords],
    ) -> CommandResult:
        """Type commands into ``scribe_entry``, adding ``finalize`` and ``exit`` where they are missing."""
        options.setdefault("entry", self.scribe_entry)
        return skyreach.type_commands(self.sandbox, commands, ensure_finalize, ensure_exit, prompt, options)

    @with_details_of(Sandbox.run)
    def run_weave(self, args: Iterable[StrPath], **options: Unpack[RunKeywords]) -> CommandResult:
        """Run ``weave_entry`` with these arguments. The options are those of ``Sandbox.run``."""
        options.setdefault("entry", self.weave_entry)
        return self.sandbox.run(args, **options)

    @with_details_of(Sandbox.run)
    def run_command(self, args: Iterable[StrPath] = (), **options: Unpack[RunKeywords]) -> CommandResult:
        """Run ``command_entry`` with these arguments. The options are those of ``Sandbox.run``."""
        options.setdefault("entry", self.command_entry)
        return self.sandbox.run(args, **options)

    @with_details_of(Sandbox.spawn)
    def spawn(self, args: Iterable[StrPath] = (), **options: Unpack[SpawnKeywords]) -> Process:
        """Start ``command_entry`` and talk to it. The options are those of ``Sandbox.spawn``."""
        options.setdefault("entry", self.command_entry)
        return self.sandbox.spawn(args, **options)

    @with_details_of(Sandbox.build_once)
    def build_once(self, function: Callable[[Sandbox], object]) -> Path:
        """Have the function fill a new sandbox, once in this process, and return that sandbox's path."""
        return self.sandbox.build_once(function)

    @with_details_of(Sandbox.stub)
    def stub(self, name: str) -> Stub:
        """Put a scripted executable of this name first on the commands' ``PATH``."""
        return self.sandbox.stub(name)

    @with_details_of(Sandbox.set_clock)
    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands."""
        self.sandbox.set_clock(when, tick=tick)
