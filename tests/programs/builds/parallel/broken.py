from tests.programs.builds.parallel.pair import HERE
from tests.programs.builds.suite import tool


def broken(sandbox):
    tool(sandbox)
    sandbox.run(["sh", "-c", "echo no such module $MY_TOKEN >&2; exit 2"], check=True)


def body(case, name):
    try:
        case.build_once(broken)
    finally:
        [note] = HERE.glob(".test-repos/.caches/run-*/*.json")
        (HERE / "note").write_text(note.read_text())
