"""What the inner suites share: carrying out a plan's steps, and saving what its command did."""

import json
import os
from pathlib import Path

from .plans import RUN_WIDE

JOB = json.loads(Path("job.json").read_text())
IS_KIT = JOB["side"] == "kit"
SCRATCH = JOB["scratch"]


def set_for_the_run(phase):
    os.environ.update(dict.fromkeys(RUN_WIDE[phase], phase))
    os.environ["PATH"] = f"{SCRATCH}/{phase}:{os.environ['PATH']}"


def value_for(name, phase):
    if name in ("HOME", "XDG_CONFIG_HOME", "TMPDIR"):
        return f"{SCRATCH}/elsewhere/{name}"
    return f"{SCRATCH}/fresh:{os.environ['PATH']}" if name == "PATH" else f"from {phase}"


def carry_out(number, phase, tools, side=None):
    """Do a plan's steps for this phase. ``tools`` changes things in the way of one runner's suites."""
    for when, verb, name in JOB["plans"][number]["steps"]:
        if when != phase:
            continue
        if verb in ("set", "prepend"):
            tools.set(name, value_for(name, phase))
        elif verb == "delete":
            tools.delete(name)
        elif verb == "umask":
            tools.on_end(os.umask, os.umask(0o027))
        else:
            (side.folder / "sub").mkdir()
            tools.on_end(os.chdir, os.getcwd())
            os.chdir(side.folder / "sub")


def run_command(number, side):
    plan = JOB["plans"][number]
    env = {} if plan["env"] == "add" else os.environ.copy()
    keywords = {}
    for verb, name in (step[1:] for step in plan["steps"] if step[0] == "call"):
        if verb in ("set", "prepend"):
            env[name] = value_for(name, "call")
        elif verb == "delete":
            del env[name]
        elif verb == "input":
            keywords["input"] = "één\ntwo"
        else:
            (side.folder / "given").mkdir()
            keywords["cwd"] = "given"
    if plan["env"] in ("add", "env="):
        keywords[plan["env"].rstrip("=")] = env
    else:
        side.keep_env(plan["env"], env)
    # The fresh build has the name of a program in the project's node_modules/.bin.
    program = "probe" if any(step[1] == "prepend" for step in plan["steps"]) else f"{SCRATCH}/fresh/probe"
    seen = side.observe([program], **keywords)
    Path(SCRATCH, f"{JOB['side']}-{number}.json").write_text(json.dumps(seen))
