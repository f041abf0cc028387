import argparse
import sys

from . import scribe, weave

parser = argparse.ArgumentParser(prog="skyreach")
tools = parser.add_subparsers(dest="tool", required=True)
tools.add_parser("scribe", help="log a session at a prompt")
options = tools.add_parser("weave", help="fold a session's log into the campaign's data")
options.add_argument("action", choices=["plan", "apply"])
options.add_argument("log")
options.add_argument("--format", choices=["text", "json", "jsonl"], default="text")
options.add_argument("--dry-run", action="store_true", help="say what apply would do")
options.add_argument("--no-prompt", action="store_true", help="don't ask before applying")
options.add_argument("--allow-dirty", action="store_true", help="apply although git has uncommitted changes")

arguments = parser.parse_args()
sys.exit(scribe.main() if arguments.tool == "scribe" else weave.main(arguments))
