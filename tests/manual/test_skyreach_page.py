"""The suite of docs/skyreach.rst, as far as it can be checked without the real program.

The stand-in has the real one's folders, and reports what it was given. It has none of its rules, so only a
run against the real program shows that the page's session and expectations are right.
"""

from tests.manual.test_docs import blocks, named_files
from tests.support import ScratchCase, needs_program, program

CLI = program("docs/skyreach_cli.ts")
CORE = """
export const roll = (): number => crypto.getRandomValues(new Uint32Array(1))[0];
export function fail(): never {
  throw new Error("planted");
}
"""
PROBE = program("docs/skyreach_probe.py")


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
