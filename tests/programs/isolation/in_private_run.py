import os
import socket
import sys

from skyreach_testkit import Isolation, Sandbox

CONNECT = ...


def serve(path):
    os.makedirs(os.path.dirname(path), exist_ok=True)
    servers.append(socket.socket(socket.AF_UNIX)), servers[-1].bind(path), servers[-1].listen()
    return path


def reached(**policy):
    with Sandbox(isolation=Isolation(**policy)) as box:
        results = [box.run([sys.executable, "-ISc", CONNECT, path]) for path in paths]
        return [result.exit_code == 0 or "PermissionError" not in result.stderr for result in results]


assert os.listdir("/run") == []
servers, own = [], f"/run/user/{os.getuid()}"
paths = [serve(path) for path in (own + "/bus", own + "/agent/s", "/run/engine.sock", "/run/database/s")]
assert reached() == reached(deny_read=[]) == [False, False, True, True]
assert reached(allow_read=[own + "/bus"]) == [True, False, True, True]
assert reached(allow_read=[own]) == [True] * 4
print("done")
