"""Scenarios as data: what a suite does at each phase, and then how it starts a command.

A step is ``[phase, verb, name]``. One seed gives the same plans in every process.
"""

import random

BEFORE_OPENING = {
    "unittest": ["setUpClass", "before setUp"],
    "pytest": ["class fixture", "autouse fixture", "earlier fixture"],
}
AFTER_OPENING = {"unittest": ["setUp", "body"], "pytest": ["later fixture", "body"]}
WIDER_THAN_A_TEST = ["setUpClass", "class fixture"]
# These last for a whole run, so every plan meets them.
RUN_WIDE = {"import": ["PAGER", "CI_STAGE"], "session": ["LINES"], "module": ["GIT_NAMESPACE", "APP_MODE"]}
SET_BY_RUN = [name for names in RUN_WIDE.values() for name in names]
VARIABLES = ["TZ", "CI", "NO_COLOR", "TERM", "LANG", "COLUMNS", "EDITOR", "GIT_DIR", "APP_USER", "PAGER"]
VARIABLES += ["GH_TOKEN"]
FOLDERS = ["HOME", "XDG_CONFIG_HOME", "TMPDIR"]
COPIES = ["env=", "command_env", "sandbox.env", "sandbox.env.update"]


def possible_steps(runner, machine):
    """Return each step that must work as under ``subprocess.run``, on a machine with these variables."""
    before, after = BEFORE_OPENING[runner], AFTER_OPENING[runner]
    steps = []
    for phase in before + after:
        for name in VARIABLES + (FOLDERS if phase not in WIDER_THAN_A_TEST else []):
            steps.append([phase, "set", name])
            if phase in after or (name not in FOLDERS and (name in machine or runner == "pytest")):
                steps.append([phase, "delete", name])
        steps += [[phase, "prepend", "PATH"], [phase, "umask", "umask"]]
    steps += [[phase, "chdir", "cwd"] for phase in after]
    for name in VARIABLES + FOLDERS:
        steps.append(["call", "set", name])
        if name in machine or name in SET_BY_RUN:
            steps.append(["call", "delete", name])
    return [*steps, ["call", "prepend", "PATH"], ["call", "input", "stdin"], ["call", "cwd", "cwd"]]


def plans(runner, machine, seed):
    """Return plans that between them have every step, and then some more random ones."""
    chance = random.Random(seed)
    steps = possible_steps(runner, machine)
    left = chance.sample(steps, len(steps)) + chance.choices(steps, k=60)
    made = []
    while left:
        # Each step has a name of its own, so that no step hides what another did.
        chosen = list({step[2]: step for step in reversed(left[: chance.randint(1, 8)])}.values())
        for step in chosen:
            left.remove(step)
        removes = any(step[:2] == ["call", "delete"] for step in chosen)
        made.append({"steps": chosen, "env": chance.choice(COPIES if removes else [*COPIES, "add", "add"])})
    for copy in COPIES:
        for name in ("HOME", "APP_USER", "PAGER", "APP_MODE"):
            if name in machine or name in SET_BY_RUN:
                made.append({"steps": [["call", "delete", name]], "env": copy})
        made.append({"steps": [["body", "set", "APP_NEW"], ["call", "delete", "APP_NEW"]], "env": copy})
    return made
