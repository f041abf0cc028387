import contextlib
import unittest  # noqa: F401

from skyreach_testkit import Sandbox, SandboxTestCase  # noqa: F401


def enter(add_cleanup, title):
    stack = contextlib.ExitStack()
    add_cleanup(stack.close)
    return stack.enter_context(Sandbox(title))


def serve(box):
    return box.spawn(["sh", "-c", "while read line; do echo served-$line; done"])


def use(box, server, word):
    box.run(["echo", f"client-{word}"])
    server.send_line(word)
    server.expect(f"served-{word}")
