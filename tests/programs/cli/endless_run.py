import contextlib
import itertools

from skyreach_testkit import Layout, Sandbox

for n in itertools.count():
    layout = Layout({"a/b/c": "x", "~/rc": "y"})
    sandbox = Sandbox("t", suite=f"s{n}", layout=layout, init_git=n % 2, isolation=None)
    with contextlib.suppress(KeyError), sandbox:
        if n % 3 == 0:
            sandbox.stub("tool")
        sandbox.run(["sh", "-c", 'mkdir -p "$TMPDIR/x/y" "$HOME/z"; ls -R > listing'])
        if n % 4 == 3:
            raise KeyError
    print("under way", flush=True)
