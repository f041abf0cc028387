"""The suite of docs/skyreach.rst, as far as it can be checked without the real program.

The stand-in has the real one's folders, and reports what it was given. It has none of its rules, so only a
run against the real program shows that the page's session and expectations are right.
"""

from .support import ScratchCase, needs_program
from .test_docs import blocks, named_files

CLI = """
import { roll, fail } from "@achm/core";
import { readdirSync } from "node:fs";
import legacy from "./legacy.cjs";
if (process.argv[3] === "fail") fail();
const folders: string[] = readdirSync(`${process.env.ACHM_DATA_PATH}/session-logs`);
console.log(JSON.stringify({ args: process.argv.slice(2), roll: roll(), folders, legacy, now: new Date() }));
"""
CORE = """
export const roll = (): number => crypto.getRandomValues(new Uint32Array(1))[0];
export function fail(): never {
  throw new Error("planted");
}
"""
PROBE = """
import re
from skyreach_case import SkyreachCase
import test_skyreach as page

class Probe(SkyreachCase):
    def test_the_entries_and_the_alias_start_one_bundle_of_the_source(self):
        results = [self.run_scribe([]), self.run_weave(["plan"]), self.run_command(["hexcrawl", "x"])]
        for result, args in zip(results, (["scribe"], ["weave", "plan"], ["x"])):
            self.assertExit(result, stderr="")
            self.assertShape(result.json(), {
                "args": args, "roll": results[0].json()["roll"], "folders": [..., "sessions"], "legacy": "/",
                "now": "2025-10-01T19:00:00.000Z",
            })

    def test_a_stack_trace_names_the_source(self):
        self.assertExit(self.run_weave(["fail"]), 1, stderr=re.compile(r"packages/core/src/index.ts:3"))

    def test_the_session_is_where_the_app_looks_and_starts_a_day(self):
        log = self.sandbox.write(page.SESSION, page.session(("move", {})))
        self.assertEqual(log.parent, self.repo / "data/session-logs/sessions")
        kinds = ["session_start", "day_start", "move", "session_end"]
        self.assertShape(self.sandbox.read_jsonl(log), [{"kind": kind} for kind in kinds])
"""


@needs_program("git", "node", "esbuild")
class Page(ScratchCase):
    def test_against_a_stand_in(self):
        self.write("package.json", '{"type": "module"}')
        self.write("apps/cli/src/hexcrawl.ts", CLI)
        self.write("apps/cli/src/legacy.cjs", 'module.exports = require("node:path").sep;')
        self.write("packages/core/package.json", '{"type": "module", "main": "dist/index.js"}')
        self.write("packages/core/src/index.ts", CORE)
        self.write(
            "packages/core/dist/index.js", 'throw new Error("stale"); export const roll = 0, fail = 0;'
        )
        (self.project / "node_modules/@achm").mkdir(parents=True)
        (self.project / "node_modules/@achm/core").symlink_to(self.project / "packages/core")
        for name, code in named_files("skyreach").items():
            self.write(f"e2e/{name}", code)
        [transcript] = [text for page, text in blocks("text") if page == "skyreach"]
        self.write("e2e/weave.t", transcript)
        self.write("e2e/probe.py", PROBE)
        done = self.python("-m", "unittest", "probe", "-k", "Probe", cwd=self.project / "e2e")
        self.assertRegex(done.stderr, r"Ran 3 tests.*\n\nOK")
