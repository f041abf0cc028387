"""A stub's body in Python: it reports the call to the test's process and acts on the answer.

It runs under ``python -I -S`` and imports only built-in modules: ``os`` alone would add a fifth to its cost.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import posix
import sys

assert sys.platform != "win32"


def _write(fd: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[posix.write(fd, rest) :]
        except BlockingIOError:  # Node leaves the pipes that it shares non-blocking.
            __import__("select").select([], [fd], [])
        except OSError:  # As after `2>&-`. The exit code still counts.
            return


def _read_stdin() -> bytes:
    chunks: list[bytes] = []
    while True:
        try:
            chunk = posix.read(0, 65536)
        except BlockingIOError:
            __import__("select").select([0], [], [])
            continue
        except OSError:
            break
        if not chunk:
            break
        chunks.append(chunk)
    return b"".join(chunks)


def _replay_on_stdin(data: bytes) -> None:
    reader, writer = posix.pipe()
    if posix.fork() == 0:
        for fd in (reader, 1, 2):
            posix.close(fd)
        _write(writer, data)
        posix._exit(0)
    posix.dup2(reader, 0)


def main(address: str, name: str) -> None:
    # Ctrl-C must end a stub as it ends any program, without Python's traceback.
    if _signal.getsignal(_signal.SIGINT) is _signal.default_int_handler:
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
    args = [arg.encode(sys.getfilesystemencoding(), "surrogateescape") for arg in sys.argv[1:]]
    stdin = None
    try:
        cwd = posix.getcwdb()
    except OSError:  # It has been deleted.
        cwd = b""
    # Where the caller has closed a standard stream, the socket takes that stream's number.
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(address)
        with open(connection.fileno(), "rb", closefd=False) as answers:
            connection.sendall(
                marshal.dumps((name, args, cwd, posix.environ, posix.getpid(), posix.getppid()))
            )
            action, *details = marshal.load(answers)
            if action == "read":
                is_stdin_closed = connection.fileno() == 0
                stdin = b"" if is_stdin_closed else _read_stdin()
                connection.sendall(marshal.dumps(stdin))
                action, *details = marshal.load(answers)
    except (OSError, EOFError):
        action = "reply"
        details = [b"", f"stub {name!a}: its test has ended\n".encode(), 127]
    connection.close()

    # Python ignores these, and the real program would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    if action == "exec":
        program, env = details
        if stdin:
            _replay_on_stdin(stdin)
        posix.execve(program, [program, *args], env)
    stdout, stderr, exit_code = details
    _write(1, stdout)
    _write(2, stderr)
    posix._exit(exit_code)
