from tests.programs.builds.parallel.pair import meet


def body(case, name):
    import socket

    socket.gethostname = lambda: f"machine-{name}"
    case.run_tool()
    meet("end")
