"""Real programs, by hand with warm caches and in the kit with a new sandbox for each run."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path

from skyreach_testkit import Sandbox

from .timing import compare, cpu_time, medians, state

PYTHON_PACKAGES = ["typer", "rich"]
NPM_PACKAGES = ["tsx", "esbuild", "commander", "zod", "yaml", "prompts", "lodash-es", "date-fns"]
PYTHON_APP = """
import typer
from rich.console import Console
from rich.table import Table

def show(name: str):
    table = Table("name")
    table.add_row(name)
    Console().print(table)

def main():
    typer.run(show)
"""
TYPESCRIPT_MAIN = """
import { writeFileSync } from "node:fs";
import { Command } from "commander";
import { format } from "date-fns";
import { sortBy } from "lodash-es";
import prompts from "prompts";
import { stringify } from "yaml";
IMPORTS

new Command().argument("<text>").option("--ask").action(async (text: string, options) => {
  const tag = options.ask ? (await prompts({ type: "text", name: "tag", message: "Tag" })).tag : "none";
  const notes = sortBy([STEPS].map((step) => step({ text, tag })), "rank");
  writeFileSync("notes.yaml", stringify({ day: format(0, "yyyy"), notes }));
  console.log(`added ${text}`);
}).parse();
"""
TYPESCRIPT_STEP = """
import { z } from "zod";
const Note = z.object({ text: z.string().min(1), tag: z.string() });
export const stepN = (note: z.infer<typeof Note>) => ({ ...Note.parse(note), rank: N });
"""
SUITE = """
import subprocess, tempfile, unittest
from pathlib import Path

class ByHand(unittest.TestCase):
    def add(self, text):
        project = Path(__file__).parent
        with tempfile.TemporaryDirectory() as repo:
            words = [project / "node_modules/.bin/tsx", project / "cli/main.ts", text]
            done = subprocess.run(words, cwd=repo, capture_output=True, text=True, check=True)
            return done.stdout, Path(repo, "notes.yaml").read_text()
"""
KIT_SUITE = """
from skyreach_testkit import Layout, SandboxTestCase

def bundle(sandbox):
    words = ["--bundle", "--platform=node", "--outfile=cli.cjs"]
    sandbox.run(words, entry=["esbuild", "cli/main.ts"], check=True)

class Kit(SandboxTestCase):
    layout = Layout()

    def add(self, text):
        result = self.run_command([text], entry=["node", self.build_once(bundle) / "cli.cjs"], check=True)
        return result.stdout, (self.repo / "notes.yaml").read_text()
"""
TEST = """
    def test_N(self):
        printed, saved = self.add("note N")
        self.assertEqual(printed, "added note N\\n")
        self.assertIn("text: note N", saved)
"""
quietly = partial(subprocess.run, check=True, capture_output=True)


def run(options: Namespace) -> None:
    """A TypeScript program, through tsx and bundled once."""
    if not shutil.which("npm"):
        state("npm", "not installed")
        return
    with tempfile.TemporaryDirectory() as folder:
        _typescript(min(options.rounds, 10), Path(folder, "typescript"))


def python_program(options: Namespace) -> None:
    """A Python program that uses typer and rich, which pip installs. CPU time."""
    with tempfile.TemporaryDirectory() as folder:
        _python(min(options.rounds, 30), Path(folder, "python"))


def _in_the_kit(project: Path, *entry: object) -> None:
    with Sandbox(project_root=project) as sandbox:
        sandbox.run(["rope"], entry=list(map(str, entry)), check=True)


def _by_hand(*words: object, **env: str) -> None:
    with tempfile.TemporaryDirectory() as repo:
        quietly([*map(str, words), "rope"], cwd=repo, env={**os.environ, **env})


def _python(rounds: int, folder: Path) -> None:
    """Each side has a copy of its own, so that the kit gains nothing from bytecode written by hand."""
    kit, hand = folder / "kit", folder / "hand"
    (kit / "app").mkdir(parents=True)
    # As uv does, this installs no bytecode.
    quietly([sys.executable, "-m", "pip", "install", "--no-compile", "--target", kit, *PYTHON_PACKAGES])
    (kit / "app/__init__.py").write_text(PYTHON_APP)
    (kit / "app/__main__.py").write_text("from app import main\nmain()\n")
    (kit / "script").write_text(f"#!{sys.executable}\nfrom app import main\nmain()\n")
    (kit / "script").chmod(0o755)
    shutil.copytree(kit, hand)
    module = (sys.executable, "-m", "app")
    works = partial(_in_the_kit, kit, *module), partial(_by_hand, *module, PYTHONPATH=str(hand))
    compare("python -m app, against by hand", *medians(rounds, *works, clock=cpu_time), target=1.05)
    works = partial(_in_the_kit, kit, kit / "script"), partial(_by_hand, hand / "script")
    compare("The same as a console script, against by hand", *medians(rounds, *works, clock=cpu_time))


def _typescript(rounds: int, project: Path) -> None:
    (project / "cli").mkdir(parents=True)
    (project / "package.json").write_text(json.dumps({"type": "module"}))
    quietly(["npm", "install", *NPM_PACKAGES], cwd=project)
    numbers = list(map(str, range(100)))
    for number in numbers:
        step = TYPESCRIPT_STEP.replace("stepN", f"step{number}").replace("rank: N", f"rank: {number}")
        (project / f"cli/step{number}.ts").write_text(step)
    imports = "\n".join(f'import {{ step{n} }} from "./step{n}";' for n in numbers)
    main = TYPESCRIPT_MAIN.replace("IMPORTS", imports).replace(
        "STEPS", ", ".join(f"step{n}" for n in numbers)
    )
    (project / "cli/main.ts").write_text(main)
    by_hand = partial(_by_hand, project / "node_modules/.bin/tsx", project / "cli/main.ts")
    times = medians(rounds, partial(_in_the_kit, project, "tsx", "cli/main.ts"), by_hand)
    compare("tsx cli/main.ts, against by hand", *times)

    tests = "".join(TEST.replace("N", number) for number in numbers[:20])
    (project / "test_hand.py").write_text(SUITE + tests)
    (project / "test_kit.py").write_text(KIT_SUITE + tests)
    suites = [
        partial(quietly, [sys.executable, "-m", "unittest", name], cwd=project)
        for name in ("test_kit", "test_hand")
    ]
    compare("20 tests of it with one bundle, against tsx each time", *medians(1, *suites))


MEASURES = {"programs": run}
