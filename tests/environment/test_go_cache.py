"""Go's build cache stays warm between sandboxes, and carries no test result from one to another."""

import os

from skyreach_testkit import Isolation
from tests.environment.test_caches import CacheCase
from tests.go_cache import warm_go_cache
from tests.support import needs_program, program

GO_TEST = program("environment/app_test.go")


class WhoGetsIt(CacheCase):
    def setUp(self):
        super().setUp()
        self.machine_has(GOCACHE=None, GODEBUG=None)
        show = '#!/bin/sh\necho "${GOCACHE:-none}" "${GODEBUG:-none}"\n'
        for name in ("go", "notes"):
            self.write(f"node_modules/.bin/{name}", show)

    def test_go_and_its_aliases_do_but_no_argument_decides(self):
        self.assertEqual(self.output("notes", "go"), ["none", "none"])
        self.assertFalse(self.caches.exists())
        self.assertEqual(self.output("go")[0], f"{self.caches}/go")
        self.assertEqual(self.output("notes", aliases={"app": ["go", "run"]})[0], f"{self.caches}/go")

    def test_the_tests_own_settings_win(self):
        self.assertEqual(self.output("go", env={"GOCACHE": "/own"}), ["/own", "none"])
        for env in ({"GOCACHE": None}, {"XDG_CACHE_HOME": "{repo}/cache"}):
            self.assertEqual(self.output("go", env=env), ["none", "none"])
        self.assertRegex(self.output("go", env={"GODEBUG": "a=1"})[1], "^a=1,skyreach=")
        os.environ["GOCACHE"] = "/own"
        self.assertEqual(self.output("go"), ["/own", "none"])

    def test_the_machines_setting_does_not(self):
        self.machine_has(GOCACHE="/machine")
        self.assertEqual(self.output("go")[0], f"{self.caches}/go")

    def test_it_is_writable_while_an_earlier_program_runs(self):
        self.write("node_modules/.bin/go", '#!/bin/sh\necho x > "$GOCACHE/a" && cat "$GOCACHE/a"')
        box = self.sandbox(isolation=Isolation(deny_read=["/"]))
        box.spawn(["cat"])
        box.assert_exit(box.run(["go"]), stdout="x\n")

    def test_a_link_in_its_place_is_not_followed(self):
        self.output("go")
        (self.caches / "go").rmdir()
        (self.caches / "go").symlink_to(self.home)
        self.assertEqual(self.output("go"), ["none", "none"])


@needs_program("go")
class RealGo(CacheCase):
    def test_a_later_sandbox_compiles_nothing_and_runs_the_tests_again_until_clean(self):
        warm_go_cache(self, "os/exec", "testing", "testing/internal/testdeps")
        tool = self.write(self.scratch / "tool", "#!/bin/sh\nexit 0")
        self.write("go.mod", "module app\n")
        self.write("app_test.go", GO_TEST.replace("TOOL", f"`{tool}`"))
        go_test = ["go", "-C", self.project, "test", "-x", "-vet=off", "."]
        with self.new_sandbox() as box:
            self.assertIn("/compile -o", box.run(go_test, timeout=None, check=True).stderr)
            self.assertIn("(cached)", box.run(go_test, timeout=None, check=True).stdout)
        self.write(tool, "#!/bin/sh\nexit 1")
        with self.new_sandbox() as box:
            result = box.run(go_test, timeout=None)
            box.assert_exit(result, 1)
            self.assertIn("FAIL: TestTool", result.stdout)
            self.assertNotIn("/compile -o", result.stderr)
        self.assertIn("removed the caches", self.run_kit("clean").stdout)
        self.assertFalse(self.caches.exists())
