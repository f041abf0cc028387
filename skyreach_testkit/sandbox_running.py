"""The methods of ``Sandbox`` that start programs, and that set what those meet."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from types import EllipsisType
from typing import TYPE_CHECKING

from .launch.clock import Clock
from .launch.environment import Overrides
from .process.conversation import Process
from .process.result import CommandResult
from .process.wiring import MAX_OUTPUT, Tty, Wiring
from .sandbox_face import Face
from .text.arguments import StrPath, as_bytes

if TYPE_CHECKING:
    from .stubs.stub import Stub

__unittest = __tracebackhide__ = True


class Running(Face):
    """The part of ``Sandbox`` that runs commands."""

    @property
    def env(self) -> dict[str, StrPath | None]:
        """The variables of this sandbox's commands, as a dict that a test may change or replace.

        ``None`` unsets a name, or each inherited name that matches a glob. In a value, ``{repo}``,
        ``{home}`` and ``{project}`` stand for those folders.
        """
        return self._settings.env()

    @env.setter
    def env(self, variables: dict[str, StrPath | None]) -> None:
        self._settings.replace_env(variables)

    def run(
        self,
        args: Iterable[StrPath] = (),
        *,
        entry: Iterable[StrPath] = (),
        input: str | bytes | None = None,
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        check: bool = False,
        max_output: int = MAX_OUTPUT,
        merge_stderr: bool = False,
        tty: Tty = False,
        size: tuple[int, int] = (80, 24),
    ) -> CommandResult:
        """Run the entry followed by the arguments, without a shell, and wait for it to exit.

        :param args: A list of strings and paths.
        :param entry: The words that start the program, in place of the default entry.
        :param input: What the program reads on stdin. Without it, stdin is empty.
        :param env: Variables for this command, on top of ``sandbox.env``.
        :param cwd: The working directory, from the repo or ``~/``. It must be inside the sandbox.
        :param timeout: Seconds, or ``None`` for no limit. The default is the sandbox's.
        :param check: Raise ``CommandFailed`` unless the exit code is 0.
        :param max_output: The most bytes that both streams together may hold.
        :param merge_stderr: Put both streams into ``stdout``, in their true order.
        :param tty: ``True`` runs the program on a terminal. A collection of ``"stdin"``, ``"stdout"`` and
            ``"stderr"`` puts only those streams on it. With none of them, the terminal is only ``/dev/tty``.
        :param size: The columns and rows that the program is told it has.
        :raises FileNotFoundError: If the program, or the entry's script, isn't there.
        :raises ValueError: If ``tty`` names streams that contradict ``input`` or ``merge_stderr``.
        :raises CommandTimeout: If the time ran out. The program has been ended.
        :raises OutputLimitExceeded: If it printed too much. The program has been ended.
        """
        stdin = None if input is None else as_bytes(input, "input")
        wiring = Wiring(stdin, tty=tty, size=size, merge_stderr=merge_stderr, max_output=max_output)
        launcher = self._session.launcher()
        launch = launcher.prepare(args, entry, env, cwd, wiring)
        result = launcher.runner.run(launch, wiring, launcher.timeout(timeout))
        return launcher.hand_over(result, check=check)

    def spawn(
        self,
        args: Iterable[StrPath] = (),
        *,
        entry: Iterable[StrPath] = (),
        tty: Tty = False,
        env: Overrides | None = None,
        cwd: StrPath | None = None,
        timeout: float | EllipsisType | None = ...,
        max_output: int = MAX_OUTPUT,
        merge_stderr: bool = False,
        input: str | bytes | None = None,
        size: tuple[int, int] = (80, 24),
    ) -> Process:
        """Start the entry followed by the arguments, and return a ``Process`` to talk to.

        The program is ended when the ``Process``'s ``with`` block ends, or at the latest with the test.

        :param args: A list of strings and paths.
        :param entry: The words that start the program, in place of the default entry.
        :param tty: ``True`` runs the program on a terminal. A collection of ``"stdin"``, ``"stdout"`` and
            ``"stderr"`` puts only those streams on it. With none of them, the terminal is only ``/dev/tty``.
        :param env: Variables for this command, on top of ``sandbox.env``.
        :param cwd: The working directory, from the repo or ``~/``. It must be inside the sandbox.
        :param timeout: The default for each wait, in seconds, or ``None`` for no limit.
        :param max_output: The most bytes that both streams together may hold.
        :param merge_stderr: Put both streams into ``stdout``, in their true order.
        :param input: All that the program reads on stdin. Leave it out in order to ``send``.
        :param size: The columns and rows that the program is told it has.
        :raises FileNotFoundError: If the program, or the entry's script, isn't there.
        :raises ValueError: If ``tty`` names streams that contradict ``input`` or ``merge_stderr``.
        """
        stdin = None if input is None else as_bytes(input, "input")
        wiring = Wiring(
            stdin, interactive=True, tty=tty, size=size, merge_stderr=merge_stderr, max_output=max_output
        )
        launcher = self._session.launcher()
        launch = launcher.prepare(args, entry, env, cwd, wiring)
        limit = launcher.timeout(timeout)
        findings = self._session.findings
        process = Process(launcher.runner, launcher.runner.spawn(launch, wiring), limit, findings.warn)
        findings.warn_at_end(process._unnoticed_failure)
        return process

    def stub(self, name: str) -> Stub:
        """Put a scripted executable first on the commands' ``PATH``, and return it.

        Give it rules with ``on``. A call that no rule matches fails the test. A program that is running
        already meets it too.

        :param name: The program that it stands in for. The same name gives the same stub.
        :raises ValueError: If the name is a path.
        """
        return self._session.launcher().stub(name)

    def set_clock(self, when: str | datetime, *, tick: bool = False) -> None:
        """Set the wall clock that git, Node and Python see in later commands.

        :param when: Text such as ``"2026-07-11T00:00:00Z"``, or a ``datetime``.
        :param tick: Let the clock run on from there. Otherwise it stands still.
        :raises ValueError: If the time can't be read, or has no time zone.
        """
        self._settings.set_clock(Clock.at(when, tick))
