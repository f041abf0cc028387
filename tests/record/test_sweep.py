"""Secrets of random lengths at random places, in tests that end in every way. No long piece may get out."""

import json
import os
import random
import string

from tests.cli.harness import companion, kit_in_this_process
from tests.support import ScratchCase, program

SEED = int(os.environ.get("SWEEP_SEED", "1"))
LONG_PIECE = 12
ENDINGS = ("failure", "error", "crash", "flood", "timeout", "missed_text", "early_exit", "predicate", "kept")
# The name of the variable that holds the secret, and its value on the machine, if that has one.
SOURCES = {
    "inherited": ("API_TOKEN", "{}"),
    "removed": ("OLD_TOKEN", "{}"),
    "url": ("REMOTE", "https://{}@git.invalid/notes"),
    "given": ("DB_PASSWORD", None),
    "withheld": ("SETTING", None),
}
# The kit cuts a text at about these distances from one of its ends.
CUTS = (0, 60, 100, 200, 1000, 2000)


class Sweep(ScratchCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(f"{SEED} {self.id()}")

    def plan(self, number, ending, source):
        length = self.random.choice((24, 40, 127, 200) if ending == "build" else (24, 40, 127, 200, 600))
        secret = "".join(self.random.choices(string.ascii_letters + string.digits, k=length))
        before, after = (max(self.random.choice(CUTS) - self.random.randrange(length), 1) for _ in "ab")
        # After a kill, only the environment of `show` can tell it that a file's name has a secret.
        is_name_known = ending != "kill" or SOURCES[source][1] is not None
        return {
            "ending": ending,
            "source": source,
            "name": f"{SOURCES[source][0]}_{number}",
            "secret": secret,
            "text": "." * before + secret + "." * after,
            "cut": before + self.random.randrange(1, length),
            "may_name_a_file": length <= 200 and is_name_known,
        }

    def sweep(self, cases, **variables):
        plans = [self.plan(number, *case) for number, case in enumerate(cases)]
        for plan in plans:
            if value := SOURCES[plan["source"]][1]:
                variables[plan["name"]] = value.format(plan["secret"])
        self.write("plans.json", json.dumps(plans))
        self.write("test_leaky.py", program("record/leaky.py"))
        done = self.python("-m", "unittest", env=variables)
        texts = {"the run": done.stdout + done.stderr}
        kept = self.kept()
        try:
            for repo in kept:
                texts[repo] = str(repo)
                for path in filter(os.path.isfile, companion(repo).iterdir()):
                    texts[path] = path.read_text(errors="replace")
                # As on another machine, unless the test got no chance to put all on record.
                env = variables if cases[0][0] == "kill" else None
                texts["show", repo] = str(kit_in_this_process("show", repo, cwd=self.project, env=env))
            texts["list"] = str(kit_in_this_process("list", "--json", cwd=self.project))
        finally:
            texts["clean"] = str(kit_in_this_process("clean", cwd=self.project))
        self.assertGreaterEqual(len(kept), len(plans), texts["the run"])
        for plan in plans:
            self.assertIn(f"[${plan['name']}]", " ".join(texts.values()))
            secret = plan["secret"]
            pieces = [secret[start : start + LONG_PIECE] for start in range(len(secret) - LONG_PIECE + 1)]
            for place, text in texts.items():
                for at in (text.index(piece) for piece in pieces if piece in text):
                    self.fail(
                        f"{plan['ending']}, {plan['source']}: {place} has {text[max(at - 200, 0) : at + 200]}"
                    )
        return texts

    def test_each_ending_with_each_kind_of_secret(self):
        self.sweep([(ending, source) for ending in ENDINGS for source in SOURCES])

    def test_with_every_command_echoed(self):
        self.sweep([(ending, self.random.choice([*SOURCES])) for ending in ENDINGS], SKYREACH_ECHO="1")

    def test_the_name_of_a_builds_file(self):
        for source in SOURCES:
            self.sweep([("build", source)])

    def test_ctrl_c(self):
        self.sweep([("interrupt", self.random.choice([*SOURCES]))])

    def test_a_run_that_is_killed(self):
        for source in ("inherited", "given"):
            texts = self.sweep([("kill", source)])
            if os.path.exists("/proc/self"):
                self.assertRegex(texts["clean"], r"\[ended process \d+: sh\]")
