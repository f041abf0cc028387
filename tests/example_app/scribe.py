"""The REPL. Events go to a ``.part`` file at once, and ``finalize`` gives it its real name."""

import json
import re
import sys
from datetime import date, datetime, timezone

from skyreach_testkit.repo_root import get_repo_path

from . import files

HEX = r"[A-Za-z]\d+"
COMMANDS = {
    "start": (rf"(?P<hex>{HEX})", "start HEX"),
    "day": (r"(?P<date>\d{4}-\d\d-\d\d) (?P<season>winter|spring|summer|autumn)", "day YYYY-MM-DD SEASON"),
    "move": (rf"(?P<hex>{HEX}) (?P<pace>slow|normal|fast)", "move HEX slow|normal|fast"),
    "finalize": ("", "finalize"),
}


def main():
    draft = None
    while True:
        try:
            verb, *words = input("scribe > ").split() or [""]
        except EOFError:
            return 0
        if verb == "exit":
            return 0
        try:
            draft = obey(verb, " ".join(words), draft) if verb else draft
        except ValueError as refusal:
            print(refusal, file=sys.stderr)


def obey(verb, rest, draft):
    """Return the log that is open afterwards, if any."""
    if verb not in COMMANDS:
        raise ValueError(f"unknown command: {verb}")
    pattern, usage = COMMANDS[verb]
    match = re.fullmatch(pattern, rest)
    if match is None:
        raise ValueError(f"usage: {usage}")
    if (verb == "start") != (draft is None):
        raise ValueError("a session is open already" if draft else "no session is open: use start HEX")
    draft = draft or new_draft()
    event = {"kind": verb, **match.groupdict(), "at": datetime.now(timezone.utc).isoformat()}
    with draft.open("a", encoding="utf-8") as log:
        log.write(json.dumps(event) + "\n")
    if verb != "finalize":
        print(f"logged {verb} {rest}")
        return draft
    print(f"saved sessions/{draft.rename(draft.with_suffix('')).name}")
    return None


def new_draft():
    sessions = get_repo_path("sessions")
    sessions.mkdir(exist_ok=True)
    taken = [int(path.name.split("_")[1]) for path in sessions.glob("session_[0-9]*_*")]
    number = max([files.load("data", "meta.yaml").get("nextSessionSeq", 1), *(seq + 1 for seq in taken)])
    return get_repo_path("sessions", f"session_{number:04}_{date.today()}.jsonl.part")
