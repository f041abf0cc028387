import re

import test_skyreach as page
from skyreach_case import SkyreachCase


class Probe(SkyreachCase):
    def test_the_entries_and_the_alias_start_one_bundle_of_the_source(self):
        results = [self.run_scribe([]), self.run_weave(["plan"]), self.run_command(["hexcrawl", "x"])]
        for result, args in zip(results, (["scribe"], ["weave", "plan"], ["x"]), strict=True):
            self.assertExit(result, stderr="")
            self.assertShape(
                result.json(),
                {
                    "args": args,
                    "roll": results[0].json()["roll"],
                    "folders": [..., "sessions"],
                    "legacy": "/",
                    "now": "2025-10-01T19:00:00.000Z",
                },
            )

    def test_a_stack_trace_names_the_source(self):
        self.assertExit(self.run_weave(["fail"]), 1, stderr=re.compile(r"packages/core/src/index.ts:3"))

    def test_the_session_is_where_the_app_looks_and_starts_a_day(self):
        log = self.sandbox.write(page.SESSION, page.session(("move", {})))
        self.assertEqual(log.parent, self.repo / "data/session-logs/sessions")
        kinds = ["session_start", "day_start", "move", "session_end"]
        self.assertShape(self.sandbox.read_jsonl(log), [{"kind": kind} for kind in kinds])
