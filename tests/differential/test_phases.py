"""What a suite does at any phase reaches its command as under ``subprocess.run``.

Set DIFFERENTIAL_SEED to try other combinations.
"""

import json
import os
import subprocess

from tests.support import CHECKOUT, PYTHON, ScratchCase, needs_module, program

from .plans import SET_BY_RUN, plans
from .table import is_listed

SEED = os.environ.get("DIFFERENTIAL_SEED", "1")
PROBE = program("differential/probe.sh")
# A developer's machine, with a git hook's variables and a CI service's thrown in.
BUSY = dict(
    pair.split("=")
    for pair in """
    TZ=JST-9 CI=true NO_COLOR=yes TERM=vt100 COLORTERM=truecolor FORCE_COLOR=3 LANG=C.UTF-8 LC_TIME=C
    LANGUAGE=nl COLUMNS=200 EDITOR=vi VISUAL=vi PAGER=less LESS=-R MAKEFLAGS=-j9 GIT_DIR=/nowhere/.git
    APP_USER=ann USER=dev SHELL=/bin/sh SSH_AUTH_SOCK=/nowhere/agent XDG_CONFIG_HOME=/nowhere/config
    KUBECONFIG=/nowhere/kube AWS_PROFILE=work GITHUB_OUTPUT=/nowhere/output HTTP_PROXY=nowhere
    GH_TOKEN=made-up
    """.split()  # noqa: SIM905
)
# A kit's variable must not defeat one that the test has set.
RIVALS = {"LANG": ["LC_ALL"], "TMPDIR": ["TMP", "TEMP"], "HOME": ["XDG_DATA_HOME"]}


class Phases(ScratchCase):
    maxDiff = None

    def test_unittest_on_a_bare_machine(self):
        self.compare("unittest", {})

    def test_unittest_on_a_busy_machine(self):
        self.compare("unittest", BUSY)

    @needs_module("pytest")
    def test_pytest_on_a_bare_machine(self):
        self.compare("pytest", {})

    @needs_module("pytest")
    def test_pytest_on_a_busy_machine(self):
        self.compare("pytest", BUSY)

    def compare(self, runner, variables):
        machine = {"PATH": os.defpath, "HOME": str(self.home), "TMPDIR": str(self.tmp), **variables}
        self.write(self.scratch / "fresh/probe", PROBE)
        self.write("node_modules/.bin/probe", "#!/bin/sh\necho installed\n")
        chosen = plans(runner, machine, f"{SEED} {runner} {len(machine)}")
        for side in ("kit", "plain"):
            self.write("job.json", json.dumps({"side": side, "scratch": str(self.scratch), "plans": chosen}))
            self.run_suite(runner, side, machine)
        for number, plan in enumerate(chosen):
            with self.subTest(plan):
                kit, plain = (self.saved(side, number) for side in ("kit", "plain"))
                self.assertEqual(plain["exit"], 3)
                self.compare_variables(plan, kit.pop("stdout"), plain.pop("stdout"))
                self.assertEqual(kit, plain)

    def run_suite(self, runner, side, machine):
        # Not by PYTHONPATH, so that the machine's environment can be as small as it says.
        self.write(
            "test_inner.py",
            f"""
            import sys
            sys.path.insert(0, {str(CHECKOUT)!r})
            from tests.differential.under_{runner} import *
            {'pytest_plugins = ["skyreach_testkit.pytest_plugin"]' if side == "kit" else ""}
            """,
        )
        if runner == "pytest":
            machine = {**machine, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        done = subprocess.run(
            [PYTHON, "-B", "-m", runner, "test_inner.py"],
            cwd=self.project,
            env=machine,
            umask=0o022,
            input="",
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        self.assertEqual(done.returncode, 0, done.stdout[-3000:] + done.stderr[-3000:])

    def saved(self, side, number):
        return json.loads((self.scratch / f"{side}-{number}.json").read_text())

    def compare_variables(self, plan, *printed):
        """A variable may differ only if the table lists it and the suite left it alone."""
        kit, plain = (dict(line.split("=", 1) for line in text.splitlines()) for text in printed)
        named = {*SET_BY_RUN, *(name for _, _, name in plan["steps"])} - {"PATH"}
        differing = {name for name, _ in kit.items() ^ plain.items()}
        wrong = {name for name in differing if name in named or not is_listed(name)}
        self.assertEqual({name: (kit.get(name), plain.get(name)) for name in wrong}, {})
        folders = iter(kit["PATH"].split(":"))
        self.assertTrue(all(folder in folders for folder in plain["PATH"].split(":")), kit["PATH"])
        for name in named & RIVALS.keys() & kit.keys():
            for rival in set(RIVALS[name]) - named:
                self.assertTrue(kit.get(rival, kit[name]).startswith(kit[name]), f"{rival} defeats {name}")
