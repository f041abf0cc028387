"""A server that makes its client's stdout its own, as that of Mercurial's chg does."""

import os
import signal
import socket
import sys

with socket.create_server(sys.argv[1], family=socket.AF_UNIX) as listener:
    print("listening", flush=True)
    client, _ = listener.accept()
    _, [stdout], _, _ = socket.recv_fds(client, 1, 1)
    os.dup2(stdout, 1)
    client.send(b".")
    signal.pause()
