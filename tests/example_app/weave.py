"""Plans and applies the trails that a session walked."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

from skyreach_testkit.repo_root import get_repo_path, get_repo_root

from . import files
from .output import Refusal, print_error, print_plan


def main(arguments):
    try:
        plan = make_plan(arguments.log)
        applying = arguments.action == "apply" and not arguments.dry_run
        if applying:
            apply(plan, arguments)
    except Refusal as refusal:
        print_error(refusal, arguments.format)
        return refusal.exit_code
    print_plan(plan, applying, arguments.format)
    return 0


def edge_key(*hexes):
    """The same for both directions, and for any letter case."""
    return "-".join(sorted((name.lower() for name in hexes), key=lambda name: (name[0], int(name[1:]))))


def make_plan(log):
    try:
        lines = get_repo_path(log).read_text(encoding="utf-8-sig").splitlines()
        events = [json.loads(line) for line in lines if line.strip()]
    except (OSError, ValueError):
        raise Refusal("BAD_LOG", f"{log} is not a session log in this repo", 3) from None
    session = Path(log).stem
    if session in files.load("data", "meta.yaml")["appliedSessions"]:
        raise Refusal("ALREADY_APPLIED", f"{session} has been applied already", 4)
    route = [event["hex"] for event in events if "hex" in event]
    seasons = [event["season"] for event in events if "season" in event]
    edges = sorted({edge_key(*pair) for pair in itertools.pairwise(route)})
    return {"session": session, "season": seasons[-1] if seasons else None, "edges": edges}


def git(*args):
    done = subprocess.run(["git", *args], cwd=get_repo_root(), capture_output=True, text=True)
    if done.returncode:
        raise Refusal("GIT_FAILED", f"git {args[0]} failed: {done.stderr.strip()}", 6)
    return done.stdout.strip()


def apply(plan, arguments):
    has_git = get_repo_path(".git").exists()
    if has_git and not arguments.allow_dirty and git("status", "--porcelain"):
        raise Refusal("DIRTY_TREE", "there are uncommitted changes: commit them, or pass --allow-dirty", 5)
    head = git("rev-parse", "HEAD") if has_git else None
    if not arguments.no_prompt:
        print(f"Apply {plan['session']}? [y/N] ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() != "y":
            raise Refusal("DECLINED", "nothing was applied", 1)

    meta, trails = files.load("data", "meta.yaml"), files.load("data", "trails.yaml")
    for edge in plan["edges"]:
        walks = trails["trails"].get(edge, {}).get("walks", 0)
        trails["trails"][edge] = {"walks": walks + 1, "lastSeason": plan["season"]}
    meta["appliedSessions"].append(plan["session"])
    files.save(trails, "data", "trails.yaml")
    files.save(meta, "data", "meta.yaml")
    files.save({**plan, "commit": head}, "data", "session-logs", "footprints", f"{plan['session']}.yaml")
