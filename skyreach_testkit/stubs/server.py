"""Installs a sandbox's stubs, and answers their calls from the test's process.

Each stub has a copy of ``client.py``, which reports its call over a Unix socket and does as it is told.
Starting Python takes ten times as long as starting a shell, so on Linux a shell script comes first. It only
gives its process id. The server reads the call from /proc, and if the rule has a short, fixed reply, the
script prints that. In every other case it goes on to ``client.py``.
"""

from __future__ import annotations

import contextlib
import errno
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
from ..system.writing import replace_file, require_executable, write_file
from ..text.arguments import as_bytes, as_program_name
from ..text.display import brief, first_few, quote
from ..text.parsing import decoded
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

# What client.py acts on: ("read",), ("exec", program, env) or ("reply", stdout, stderr, exit code).
_Answer = tuple[str | bytes | int | dict[bytes, bytes], ...]
_DEEPEST = 25  # So many passthroughs of one stub, each inside the last, count as a loop.
_LONGEST_REPLY_BY_SHELL = 1000  # Even escaped, so many bytes fit into the smallest pipe.
_NON_BLOCKING = 0o4000  # Linux's flag, as /proc shows it.

# The first line checks that the server is there, sees this process under the same id, and may look into it.
# The here-document is the one way in which a shell makes a pipe without starting a process. The reply comes
# back through that as text for printf, never as code. An empty line sends the script on to Python.
_ASK_BY_SHELL = """\
if [ -S {socket} ] && [ -O {thread} ] && [ -G {thread} ] && [ /proc/self -ef /proc/$$ ] &&
  [ -O /proc/$$/environ ] && [ -e /proc/$$/fd/1 ] && [ -e /proc/$$/fd/2 ]
then {{
  [ -p /proc/$$/fd/6 ] && {{
    read -r code && echo $$ $# {number} >{doorbell} && IFS=: read -r code out err && [ -n "$code" ]
  }} <>/proc/$$/fd/6 && {{ printf "$out" >&7; printf "$err" >&8; exit "$code"; }}
}} 7>&1 8>&2 2>/dev/null 6<<END
.
END
fi
"""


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
        self._environments: dict[int, dict[bytes, bytes]] = {}  # As the shells with these ids got them.
        self._doorbell: int | None = None
        with contextlib.suppress(RuntimeError, OSError):  # The system has no terminals, or none to spare.
            if procfs.is_available():
                # Unlike a FIFO, a terminal leaves no file behind, and isolation never closes it to a command.
                bell, self._doorbell = pipes.open_terminal(1, 1)
                self._porter = threading.Thread(
                    target=self._hear_shells, args=[bell], name="skyreach-stubs", daemon=True
                )
                self._porter.start()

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
        # A #! line has a length limit and no way to quote a space, and on macOS a # ends it.
        if self._doorbell is None and re.fullmatch(r'[!"$-~]{1,120}', sys.executable):
            return os.fsencode(f"#!{sys.executable} -IS\n") + source
        body = f"{self._environment.folders.paths.companion}/stub-{len(self.stubs)}.py"
        replace_file(body, source, 0o644)
        shortcut = (
            ""
            if self._doorbell is None
            else _ASK_BY_SHELL.format(
                socket=quote(self._address),
                thread=f"/proc/{os.getpid()}/task/{self._porter.native_id}",
                doorbell=os.readlink(f"/proc/self/fd/{self._doorbell}"),
                number=len(self.stubs),
            )
        )
        return os.fsencode(f'#!/bin/sh\n{shortcut}exec {quote(sys.executable, "-IS", body)} "$@"\n')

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
        if self._doorbell is not None:
            with contextlib.suppress(OSError):
                os.write(self._doorbell, b"\n")
            self._porter.join(1)
            os.close(self._doorbell)

    def _hear_shells(self, bell: int) -> None:
        """Answer each stub's script that rings, until an empty line comes."""
        with open(bell, "rb") as lines, contextlib.suppress(OSError):
            while numbers := lines.readline().split():
                while not self._closing:
                    try:
                        self._answer_shell(*map(int, numbers))
                        break
                    except OSError as error:
                        if error.errno not in (errno.EMFILE, errno.ENFILE):
                            break  # The caller has been killed.
                        time.sleep(0.01)  # It waits until there is room for another open file.

    def _answer_shell(self, pid: int, argument_count: int, stub_number: int) -> None:
        process = Path(f"/proc/{pid}")
        if not procfs.pipes_of(pid, [6]):
            return
        # Opened for reading too, so that a caller that is killed now can't cause SIGPIPE.
        with open(process / "fd/6", "r+b", buffering=0) as pipe:
            words, variables = (
                (process / part).read_bytes().split(b"\0")[:-1] for part in ("cmdline", "environ")
            )
            args = list(map(os.fsdecode, words[len(words) - argument_count :]))
            env = dict(entry.split(b"=", 1) for entry in variables if b"=" in entry[1:])
            cwd = os.readlink(process / "cwd")
            # printf gives up on a full pipe that doesn't block, as Node leaves those that it shares.
            flags = [int((process / f"fdinfo/{fd}").read_text().split()[3], 8) for fd in (7, 8)]
            stubs = list(self.stubs.values())  # A stub's file exists a moment before it is listed.
            can_print = stub_number < len(stubs) and not any(each & _NON_BLOCKING for each in flags)
            is_cwd_known = not cwd.endswith(" (deleted)")  # That is Linux's mark, or else part of the name.
            if (
                can_print
                and is_cwd_known
                and (rule := take_rule(stubs[stub_number], args, only_if=_suits_a_shell))
            ):
                record_call(stubs[stub_number], Call(args, Path(cwd), _text_env(env), None))
                pipe.write(b":".join([b"%d" % rule.reply.exit_code, *map(_for_printf, _streams(rule.reply))]))
            else:
                self._environments[pid] = env  # The shell adds variables, and drops those it can't name.
            pipe.write(b"\n")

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
        env = _text_env(self._environments.pop(pid, raw_env))
        stdin = None
        try:
            if rule is not None and rule.read_stdin:
                connection.sendall(marshal.dumps(("read",)))
                stdin = decoded(marshal.load(messages))
        finally:  # A caller that is killed before its input ends has still called.
            call = Call(args, Path(os.fsdecode(cwd) or env.get("PWD", "")), env, stdin)
            record_call(stub, call)
        if rule is None:
            self._problems.append(describe_unmatched(stub, args))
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
            return (
                "exec",
                os.fsencode(real),
                {os.fsencode(key): os.fsencode(value) for key, value in call.env.items()},
            )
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
    return ("reply", *_streams(reply), int(reply.exit_code))


def _streams(reply: Reply) -> tuple[bytes, bytes]:
    return as_bytes(reply.stdout, "stdout"), as_bytes(reply.stderr, "stderr")


def _text_env(env: dict[bytes, bytes]) -> dict[str, str]:
    return {os.fsdecode(key): os.fsdecode(value) for key, value in env.items()}


def _suits_a_shell(rule: Rule) -> bool:
    is_fixed = rule.handler is None and not rule.passthrough and not rule.read_stdin
    return is_fixed and sum(map(len, _streams(rule.reply))) <= _LONGEST_REPLY_BY_SHELL


def _for_printf(data: bytes) -> bytes:
    return re.sub(rb"[^\w ]", lambda byte: b"\\%03o" % ord(byte[0]), data)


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
