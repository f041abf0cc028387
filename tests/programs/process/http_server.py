import contextlib
import http.server
import sys


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        print("served" * 100_000, file=sys.stderr)


server = http.server.socketserver.TCPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
server.server_bind()
print(server.server_address[1], flush=True)
input()
server.server_activate()
with contextlib.suppress(KeyboardInterrupt):
    server.serve_forever()
