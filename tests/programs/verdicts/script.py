import sys

from skyreach_testkit import Sandbox


def main():
    with Sandbox() as sandbox:
        result = sandbox.run(["sh", "-c", 'echo "$0" "$TMPDIR"', sys.argv[1]])
    sandbox.assert_snapshot(result)


main()
