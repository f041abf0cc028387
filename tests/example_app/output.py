"""``weave``'s three formats. The two for machines wrap everything in an envelope."""

import json
import sys
import uuid
from datetime import datetime, timezone


class Refusal(Exception):
    def __init__(self, code, message, exit_code):
        super().__init__(message)
        self.code, self.exit_code = code, exit_code


def print_plan(plan, applied, form):
    if form == "text":
        print(f"{'Applied' if applied else 'Would apply'} {plan['session']}")
        for edge in plan["edges"]:
            print(f"  trail {edge}")
    else:
        items = [{"edge": edge, "session": plan["session"], "applied": applied} for edge in plan["edges"]]
        print_envelopes(
            form,
            [{"data": item} for item in items]
            if form == "jsonl"
            else [{"data": {**plan, "applied": applied}}],
        )


def print_error(refusal, form):
    if form == "text":
        print(f"error: {refusal}", file=sys.stderr)
    else:
        print_envelopes(form, [{"error": {"code": refusal.code, "message": str(refusal)}}])


def print_envelopes(form, bodies):
    run = {"run_id": str(uuid.uuid4()), "at": datetime.now(timezone.utc).isoformat()}
    for body in bodies:
        envelope = {"schema_version": 1, "ok": "error" not in body, **run, **body}
        print(json.dumps(envelope, indent=2 if form == "json" else None))
