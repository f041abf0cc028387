"""Varied real programs, in shuffled order: a warm cache shows in nothing but the time."""

import os
import random
import shutil

from tests.environment.test_caches import OWN_WAYS_TO_COMPILE, CacheCase
from tests.support import PYTHON, needs_program, program

SEED = int(os.environ.get("SEED", "21"))
PROJECT = {
    "app/__init__.py": "",
    "app/value.py": "VALUE = 1",
    "app/warns.py": "x = 1\nprint(x is 1, '\\d')",
    "app/broken.py": "def (",
    "app/checks.py": "'doc'\nprint(__doc__)\nassert 1 + 1 == 3",
    "app/inside.py": program("environment/looks_inside.py"),
    "app/writes.py": """
        import os, pathlib
        from app.value import VALUE
        for folder in (".", os.environ["HOME"], os.environ["TMPDIR"]):
            pathlib.Path(folder, "note").write_text(str(VALUE))
    """,
    "cli/main.ts": """
        import { readdirSync, writeFileSync } from "node:fs";
        const names: string[] = readdirSync(process.env.TMPDIR!).sort();
        writeFileSync("note", names.join());
        throw new Error("on line 4");
    """,
}
HOOKED = (
    f"from importlib.machinery import SourceFileLoader as Loader\n{OWN_WAYS_TO_COMPILE[0]}\nimport app.writes"
)
PROGRAMS = [
    (PYTHON, "-m", "app.warns"),
    (PYTHON, "-Wignore", "-m", "app.warns"),
    (PYTHON, "-Werror", "-m", "app.warns"),
    (PYTHON, "-m", "app.broken"),
    (PYTHON, "-m", "app.checks"),
    (PYTHON, "-OO", "-m", "app.checks"),
    (PYTHON, "-Xno_debug_ranges", "-m", "app.checks"),
    (PYTHON, "-m", "app.inside"),
    (PYTHON, "-m", "app.writes"),
    (PYTHON, "-c", HOOKED),
    ("pypy3", "-Wignore", "-m", "app.warns"),
    ("pypy3", "-Werror", "-m", "app.warns"),
    ("tsx", "cli/main.ts"),
    ("git", "init", "--quiet", "--template=", "python"),
    ("sh", "-c", 'ls -A "$TMPDIR"; echo "$PYTHONPATH"', "buy yarn", "feed python"),
]


@needs_program("tsx", "git", "pypy3")
class ColdAndWarm(CacheCase):
    def outcome(self, program):
        with self.new_sandbox(env={"COVERAGE_*": None, "PYTHONPATH": "{project}"}) as box:
            result = box.run(entry=program)
            files = {}
            for area, top in {"repo": box.path, "home": box.home, "tmp": box.tmp}.items():
                for path in top.rglob("*"):
                    if not path.parent.match("tmp/tsx-*"):  # What is in there is the cache itself.
                        files[area, str(path.relative_to(top))] = (
                            path.read_bytes() if path.is_file() else None
                        )
            output = [text.replace(box.path.name, "") for text in (result.stdout, result.stderr)]
            return result.returncode, output, files

    def test_each_program_does_the_same(self):
        for path, text in PROJECT.items():
            self.write(path, text)
        cold = {}
        for entry in PROGRAMS:
            shutil.rmtree(self.caches, ignore_errors=True)
            cold[entry] = self.outcome(entry)
        self.assertEqual(
            [code for code, _, _ in cold.values()], [0, 0, 1, 1, 1, 0, 1, 0, 0, 0, 0, 1, 1, 0, 0]
        )
        shuffler = random.Random(SEED)
        for _ in range(2):  # In the second round, each comes after all the others.
            for entry in shuffler.sample(PROGRAMS, len(PROGRAMS)):
                self.assertEqual(self.outcome(entry), cold[entry], f"{entry} with SEED={SEED}")
        self.assertEqual({path.parent.name[:3] for path in self.entries()}, {"pyt", "tsx"})
