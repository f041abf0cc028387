import sys

while True:
    print("> ", end="", flush=True)
    if not (line := sys.stdin.readline()):
        sys.exit("bye")
    print(line.upper(), end="")
