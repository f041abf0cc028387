"""Bodies of tests that are given a sandbox: wrong ones with what they must be told, and careful twins.

The line to which a warning must be attributed ends in ``# here``.
"""

import contextlib
import functools
import os
import re
import signal

from skyreach_testkit import CommandFailed, CommandTimeout

FAILS, WARNS, SILENT = {}, {}, {}
CRASH = ["sh", "-c", "echo out; seq 30 >&2; echo it broke >&2; exit 3"]
SEGFAULT = ["sh", "-c", "ulimit -c 0; echo menu; kill -SEGV $$"]
SERVER = ["sh", "-c", "trap 'exit 7' TERM INT; echo ready; while :; do read line; done"]


def filed(table, message=None):
    return lambda body: table.setdefault(body.__name__, (body, message))[0]


def fails(message):
    return filed(FAILS, message)


def warns(message):
    return filed(WARNS, message)


silent = filed(SILENT)


def until_gone(process):
    """Waits for the exit without telling the kit that the test has seen it."""
    with process._job.changed:
        process._job.changed.wait_for(lambda: process._job.result is not None, 60)


@fails(r"\.py:\d+: assertChanges was never entered.*put `with` before it")
def changes_without_with(box):
    box.assert_changes(created=["b"])


@fails(r"assertUnchanged was never entered")
def unchanged_without_with(box):
    box.assert_unchanged()


@silent
def blocks_that_are_entered_later(box):
    blocks = [box.assert_changes(created=["b"]), box.assert_unchanged()]
    with blocks[0]:
        box.write("b", "")
    with blocks[1]:
        pass


@warns(r"block of assertChanges was never left.*use a `with` statement")
def a_block_that_is_never_left(box):
    box.assert_changes(created=["b"]).__enter__()  # here


@warns(r"an exception left the block of assertUnchanged.*created b.*Catch the exception inside")
def a_block_that_a_caught_exception_leaves(box):
    with contextlib.suppress(CommandFailed), box.assert_unchanged():  # here
        box.run(["sh", "-c", "touch b; false"], check=True)


@warns(r"an exception left the block.*created b")
def a_block_that_is_used_again_after_hiding_a_failure(box):
    block = box.assert_unchanged()  # here
    for name in ("b", "b"):
        with contextlib.suppress(KeyError), block:
            box.write(name, "")
            raise KeyError


@silent
def a_caught_exception_that_hides_nothing(box):
    with contextlib.suppress(CommandFailed), box.assert_unchanged():
        box.run(["false"], check=True)


async def never_true(_):
    return False


@fails(r"the predicate never_true is async.*plain function")
def an_async_predicate_for_the_code(box):
    box.assert_exit(box.run(["true"]), never_true)


@fails(r"returned a generator.*all\(\.\.\.\)")
def a_generator_for_stdout(box):
    box.assert_exit(box.run(["echo", "a"]), stdout=lambda text: (c == "b" for c in text))


@fails(r"returned a map")
def a_map_for_a_line(box):
    box.assert_exit(box.run(["echo", "a"]), stdout=[..., lambda line: map(str.isdigit, line)])


@fails(r"returned a callable_iterator")
def an_iterator_in_a_shape(box):
    box.assert_shape({"a": ["x"]}, {"a": [re.compile("y").finditer]})


@fails(r"never_true is async")
def an_async_predicate_for_the_screen(box):
    box.spawn(["cat"], tty=True).expect_screen(never_true)


@fails(r"returned a generator")
def a_generator_for_a_wait(box):
    box.spawn(["cat"]).wait_until(lambda: (path for path in box.path.glob("never")))


@warns(r"returned \[True, False\], which is true because it isn't empty: wrap that in all")
def a_list_of_answers_in_a_shape(box):
    box.assert_shape([0, {"n": [1, -1]}], [..., {"n": lambda ns: [n > 0 for n in ns]}])  # here


@warns(r"returned \[False\], which is true")
def a_list_of_answers_for_stdout(box):
    result = box.run(["echo", "a"])
    box.assert_exit(result, stdout=lambda text: [line == "b" for line in text.split()])  # here


async def async_generator(_):
    yield False


@fails(r"the predicate functools.partial.* is async")
def an_async_generator_without_a_name(box):
    box.assert_shape(1, functools.partial(async_generator))


class TrueIterator:
    def __iter__(self):
        return self

    def __next__(self):
        raise StopIteration

    def __bool__(self):
        return True


@silent
def predicates_that_answer(box):
    box.assert_shape([[1], [0]], [lambda ns: [n > 0 for n in ns], lambda ns: ns])
    box.assert_shape(["x", "y"], [re.compile("x").match, lambda _: TrueIterator()])
    box.assert_exit(box.run(["echo", "a"]), lambda code: code == 0, stdout=lambda text: all(c for c in text))
    with open(os.devnull) as file:
        box.assert_shape(["x", "y"], [re.compile("x").findall, lambda _: file])


@fails(r"no rule of the stub 'tool'")
def an_unmatched_stub_call(box):
    box.stub("tool")
    box.run(["sh", "-c", "tool; true"])


NOT_FOUND = ["sh", "-c", "echo out; seq 30 >&2; echo it broke >&2; exit 127"]
UNREAD = r"never read its exit code:\n\$ sh -c .*\[end of stderr\]\n22\n.*it broke\n\[exit 127\]"


@warns(UNREAD + r".*check=True")
def only_stdout_is_read(box):
    result = box.run(NOT_FOUND)  # here
    assert "x" not in result.stdout + result.text
    assert result and repr(result) and result.args and result.duration


@warns(r"never read.*\[killed by SIGSEGV\]")
def a_crash_is_not_looked_at(box):
    box.run(SEGFAULT)  # here


@warns(r"never read.*\[end of output\].*it broke")
def only_the_empty_stderr_of_a_merged_command_is_read(box):
    assert box.run(NOT_FOUND, merge_stderr=True).stderr == ""  # here


@silent
def each_way_of_reading_a_failure(box):
    for name in ("exit_code", "returncode", "stderr", "stderr_bytes"):
        assert getattr(box.run(CRASH), name)
    assert "it broke" in str(box.run(CRASH))
    assert "it broke" in box.run(CRASH, merge_stderr=True).stdout
    assert "it broke" in box.run(CRASH, tty=True).text
    assert box.run(["sh", "-c", "echo 1 >&2; false"]).json("stderr") == 1
    box.assert_exit(box.run(CRASH), 3)
    with contextlib.suppress(CommandFailed):
        box.run(CRASH, check=True)
    box.run(["true"])


@warns(r"failed by itself.*never called wait\(\) or poll\(\).*menu\n\[killed by SIGSEGV\]")
def the_screen_of_a_program_that_crashed(box):
    process = box.spawn(SEGFAULT, tty=True)  # here
    until_gone(process)
    process.expect_screen("menu")


@warns(r"failed by itself.*it broke\n\[exit 3\]")
def a_program_that_failed_inside_its_block(box):
    with box.spawn(CRASH) as process:  # here
        until_gone(process)
        process.send_signal(signal.SIGTERM)  # Too late to be the reason.


@warns(r"failed by itself.*\[exit 4\]")
def a_program_that_fails_on_a_signal_to_reload(box):
    process = box.spawn(["sh", "-c", "trap 'exit 4' USR1; echo ready; read line"])  # here
    process.expect("ready")
    process.send_signal(signal.SIGUSR1)
    until_gone(process)


@warns(r"failed by itself.*SIGSEGV")
def a_program_that_crashes_when_asked_to_end(box):
    script = "ulimit -c 0; trap 'kill -SEGV $$' TERM; echo ready; read line"
    process = box.spawn(["sh", "-c", script])  # here
    process.expect("ready")
    process.send_signal(signal.SIGTERM)
    until_gone(process)


@warns(r"failed by itself.*killed by SIGTERM")
def a_program_that_something_else_ended(box):
    until_gone(box.spawn(["sh", "-c", "kill $$"]))  # here


@warns(r"failed by itself.*\[exit 3\]")
def a_program_whose_id_the_test_asked_for(box):
    process = box.spawn(CRASH)  # here
    assert process.pid
    until_gone(process)


@silent
def each_way_of_noticing_an_exit(box):
    box.spawn(CRASH).wait()
    polled = box.spawn(CRASH)
    until_gone(polled)
    assert polled.poll() == 3
    with contextlib.suppress(AssertionError):
        box.spawn(CRASH).expect("never printed")
    until_gone(box.spawn(["true"]))


@silent
def programs_that_the_test_or_the_kit_ends(box):
    box.spawn(SERVER).expect("ready")
    with box.spawn(SERVER) as process:
        process.expect("ready")
    for command, end in (
        (SERVER, lambda process: process.send_signal(signal.SIGTERM)),
        (SERVER, lambda process: process.press("Ctrl-C")),
        (SERVER, lambda process: os.kill(process.pid, signal.SIGKILL)),
        (SERVER, lambda process: process.send_signal(signal.SIGUSR2)),
    ):
        process = box.spawn(command, tty=True)
        process.expect("ready")
        end(process)
        until_gone(process)


@warns(r"stderr= checks nothing here: stderr went to the terminal.*tty=\('stdin', 'stdout'\)")
def stderr_of_a_terminal(box):
    result = box.run(CRASH, tty=True)
    box.assert_exit(result, 3, stderr="")  # here


@warns(r"stderr= checks nothing here: stderr was merged.*drop merge_stderr")
def merged_stderr(box):
    result = box.run(CRASH, merge_stderr=True)
    box.assert_exit(result, 3, stderr=[])  # here


@fails(r"stderr: expected text that matches 'broke'\nstderr was merged into stdout")
def text_is_sought_in_merged_stderr(box):
    box.assert_exit(box.run(CRASH, merge_stderr=True), 3, stderr=re.compile("broke"))


@silent
def stderr_that_is_a_pipe(box):
    box.assert_exit(box.run(["true"]), stderr="")
    box.assert_exit(box.run(["echo", "a"], tty=("stdin", "stdout")), stdout=["a"], stderr="")
    box.assert_exit(box.run(["true"], tty=True), stdout="")
    box.assert_exit(box.run(["sh", "-c", "seq 2 >&2"], tty=["stderr"]), stdout="", stderr=["1", "2"])


@warns(r"killed by SIGSEGV, and the predicate .* takes that crash for an ordinary failure.*expect -11")
def any_failure_will_do(box):
    result = box.run(SEGFAULT)
    box.assert_exit(result, lambda code: code != 0)  # here


@silent
def a_result_without_an_exit_code(box):
    try:
        box.spawn(["cat"]).expect("never", timeout=0)
    except CommandTimeout as error:
        box.assert_exit(error.result, None)


@silent
def a_crash_that_is_expected(box):
    box.assert_exit(box.run(SEGFAULT), -signal.SIGSEGV)
    box.assert_exit(box.run(SEGFAULT), lambda code: code < 0)
    box.assert_exit(box.run(CRASH), lambda code: code != 0)


@warns(r"stub 'tool' wasn't used up: on\('push'\), used 1 of 2 times\nIts calls:\n +tool push.*Lower times=")
def a_rule_that_is_not_used_up(box):
    box.stub("tool").on("push", times=2)  # here
    box.run(["tool", "push"])


@silent
def rules_that_are_used_up_or_unlimited(box):
    box.stub("tool").on("push", times=1).on("pull")
    box.run(["tool", "push"])
