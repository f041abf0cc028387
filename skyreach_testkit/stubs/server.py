"""Installs a sandbox's stubs, and answers their calls from the test's process.

Each stub is a copy of ``client.py``, which reports its call over a Unix socket and does as it is told.
"""

from __future__ import annotations

import contextlib
import inspect
import io
import marshal
import os
import re
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from ..environment.launch import Environment
from ..environment.lookup import which
from ..system import clocks, pipes, procfs
from ..system.procfs import ProcessKey
from ..system.writing import require_executable, write_file
from ..text.arguments import as_bytes, as_program_name
from ..text.display import brief, first_few, quote
from .stub import (
    ASYNC_HANDLER,
    Call,
    Reply,
    Rule,
    Stub,
    WarnAtEnd,
    describe_unmatched,
    record_call,
    take_rule,
)

# What client.py acts on: ("read",), ("exec", program) or ("reply", stdout, stderr, exit code).
_Answer = tuple[str | bytes | int, ...]
_DEEPEST = 25  # So many passthroughs of one stub, each inside the last, count as a loop.


class StubServer:
    """The stubs of one sandbox, and the threads that answer them."""

    def __init__(
        self, environment: Environment, timeout: Callable[[], float | None], warn_at_end: WarnAtEnd
    ) -> None:
        """Start listening. ``timeout`` returns the sandbox's timeout, which the test may still change."""
        self.folder = environment.folders.stubs
        self.stubs: dict[str, Stub] = {}
        self._environment = environment
        self._timeout = timeout
        self._warn_at_end = warn_at_end
        self._problems: list[str] = []
        self._passthroughs: dict[str, _Passthroughs] = {}
        self._answering: set[threading.Thread] = set()
        self._closing = False
        # A socket's address is cut at 108 bytes, so it goes by way of the short link.
        self._address = f"{environment.folders.short}/socket"
        os.makedirs(self.folder, exist_ok=True)
        self._listener = pipes.unix_socket()
        self._listener.settimeout(None)  # Under a default timeout, accept() would give up for good.
        self._listener.bind(self._address)
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor = threading.Thread(target=self._accept, name="skyreach-stubs", daemon=True)
        self._acceptor.start()

    def stub(self, name: str) -> Stub:
        name = as_program_name(name, "a stub")
        if name not in self.stubs:
            path = Path(self.folder, name)
            write_file(str(path), self._script(name), 0o755)
            require_executable(str(path))
            self.stubs[name] = Stub(path, self._timeout, self._warn_at_end)
        return self.stubs[name]

    def _script(self, name: str) -> bytes:
        client = Path(__file__).with_name("client.py").read_bytes()
        source = client + f"\nmain({self._address!a}, {name!a})\n".encode()
        if re.fullmatch(r'[!"$-~]{1,120}', sys.executable):
            return os.fsencode(f"#!{sys.executable} -IS\n") + source
        # A #! line has a length limit and no way to quote a space, and on macOS a # ends it.
        body = f"{self._environment.folders.paths.companion}/stub-{len(self.stubs)}.py"
        write_file(body, source, 0o644)
        return os.fsencode(f'#!/bin/sh\nexec {quote(sys.executable, "-IS", body)} "$@"\n')

    def problems(self) -> str:
        """Describe the unmatched calls and the failed handlers so far."""
        # After a detached launch, a handler may be about to fail. But it may also never return.
        deadline = clocks.monotonic() + 1
        for thread in list(self._answering):
            thread.join(max(deadline - clocks.monotonic(), 0))
        return "\n\n".join(first_few(list(dict.fromkeys(self._problems)), 5))

    def close(self) -> None:
        self._closing = True
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # On Linux this alone ends accept().
        with contextlib.suppress(OSError), pipes.unix_socket() as last_caller:
            last_caller.connect(self._address)
        self._acceptor.join(1)
        self._listener.close()
        # Archivers and copytree fail on a socket, and a kept sandbox gets uploaded.
        with contextlib.suppress(OSError):
            os.unlink(f"{self._environment.folders.paths.companion}/socket")

    def _accept(self) -> None:
        while not self._closing:
            try:
                connection, _ = self._listener.accept()
            except OSError:
                time.sleep(0.01)  # At the limit of open files, the caller waits until there is room again.
            else:
                threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        self._answering.add(threading.current_thread())
        connection.settimeout(None)  # The test may have set a default.
        # The caller may be killed at any point.
        with contextlib.suppress(OSError, EOFError), connection, connection.makefile("rb") as messages:
            connection.sendall(marshal.dumps(self._answer(connection, messages)))
        self._answering.discard(threading.current_thread())

    def _answer(self, connection: socket.socket, messages: io.BufferedReader) -> _Answer:
        name, raw_args, cwd, raw_env, pid, parent = marshal.load(messages)
        stub = self.stubs[name]
        args = [os.fsdecode(arg) for arg in raw_args]
        rule = take_rule(stub, args)
        env = {os.fsdecode(key): os.fsdecode(value) for key, value in raw_env.items()}
        stdin = None
        try:
            if rule is None:
                self._problems.append(describe_unmatched(stub, args))
            elif rule.read_stdin:
                connection.sendall(marshal.dumps(("read",)))
                stdin = marshal.load(messages).decode("utf-8", "surrogateescape")
        finally:  # A caller that is killed before its input ends has still called.
            call = Call(args, Path(os.fsdecode(cwd)), env, stdin)
            record_call(stub, call)
        if rule is None:
            return _encoded(Reply(stderr=f"stub: no rule matches {quote(name, *args)}\n", exit_code=127))
        if rule.passthrough:
            return self._pass_through(name, call, pid, parent)
        return _encoded(self._reply(name, rule, call))

    def _pass_through(self, name: str, call: Call, pid: int, parent: int) -> _Answer:
        """Send the caller on to the real program, or fail the test if there is none or it loops."""
        folders = self._environment.search_path(call.env.get("PATH", os.defpath))
        ours = os.path.realpath(self.folder)
        real = which(name, [folder for folder in folders if os.path.realpath(folder) != ours], str(call.cwd))
        if real is None:
            problem = f"the stub {name!r} has passthrough=True, but no real {name!r} is installed on PATH"
        elif self._passthroughs.setdefault(name, _Passthroughs()).is_looping(pid, parent):
            problem = (
                f"the stub {name!r} passes through to {quote(real)}, which has started the stub again, "
                f"{_DEEPEST} levels deep. It is probably a wrapper that looks {name!r} up on PATH. "
                f"Name the program that it wraps: command_aliases (or aliases=) {{{name!r}: ['/its/path']}}"
            )
        else:
            return ("exec", os.fsencode(real))
        self._problems.append(problem)
        return _encoded(Reply(stderr=problem + "\n", exit_code=127))

    def _reply(self, name: str, rule: Rule, call: Call) -> Reply:
        if rule.handler is None:
            return rule.reply
        try:
            reply = rule.handler(call)
            if inspect.iscoroutine(reply):
                reply.close()  # Or Python would add a warning of its own.
                raise TypeError(ASYNC_HANDLER)
            if reply is not None and not isinstance(reply, Reply):
                raise TypeError(f"a handler must return a Reply or None, not {brief(reply)}")
        except BaseException:
            headline = f"the handler of the stub {name!r} failed on {quote(name, *call.args)}"
            self._problems.append(f"{headline}:\n{traceback.format_exc().rstrip()}")
            return Reply(stderr=headline + "\n", exit_code=1)
        return reply or Reply()


def _encoded(reply: Reply) -> _Answer:
    return ("reply", as_bytes(reply.stdout, "stdout"), as_bytes(reply.stderr, "stderr"), int(reply.exit_code))


class _Passthroughs:
    """The processes that one stub has turned into the real program, in order to notice an endless loop.

    A wrapper that looks its own name up on PATH can't be told from a program that starts itself on purpose,
    as make does, and whose calls the stub must see. Only the depth shows which it was.
    """

    def __init__(self) -> None:
        self._depths: dict[ProcessKey, int] = {}
        self._has_looped = False

    def is_looping(self, pid: int, parent: int) -> bool:
        """Note that this process is to pass through, and tell whether it is part of a loop."""
        lineage = _lineage(pid, parent)
        depth = 1 + max(self._depths.get(key, 0) for key in lineage)
        self._depths[lineage[0]] = depth
        self._has_looped = self._has_looped or depth > _DEEPEST
        # A wrapper that tries twice at each level must not get to the bottom again and again.
        return self._has_looped and depth > 1


def _lineage(pid: int, parent: int) -> list[ProcessKey]:
    """Return the process and its ancestors. Without /proc, only its parent is known."""
    found = []
    status = procfs.status(pid) if procfs.is_available() else None
    while status is not None and status.key not in found:
        found.append(status.key)
        status = procfs.status(status.parent)
    return found or [ProcessKey(pid, 0), ProcessKey(parent, 0)]
