"""A passthrough to a program that starts its own name again."""

import os
from unittest import mock

from tests.support import ScratchCase

NEXT = """next=$(IFS=:; for d in $PATH; do
    [ -x "$d/tool" ] && [ "$d/tool" != "$0" ] && echo "$d/tool" && break
done)"""


class Wrappers(ScratchCase):
    def install(self, script):
        self.write("wrapper/tool", f"#!/bin/sh\n{script}\n").chmod(0o755)
        self.write("real/tool", '#!/bin/sh\necho real "$@"\n').chmod(0o755)
        return {"PATH": f"{self.project}/wrapper:{self.project}/real:{os.environ['PATH']}"}

    def assert_loop_is_named(self, start):
        env = self.install(f"{NEXT}\n{start}")
        with self.failing_sandbox("wrapper/tool, which has started the stub again", env=env) as box:
            box.stub("tool").on(passthrough=True)
            self.assertEqual(box.run(["tool", "a"]).exit_code, 127)

    def test_a_loop_fails_with_its_cause(self):
        for start in ('exec "$next" --more "$@"', '("$next" "$@"; exit) || "$next" "$@"'):
            with self.subTest(start):
                self.assert_loop_is_named(start)

    def test_so_it_does_without_proc(self):
        with mock.patch("skyreach_testkit.stubs.server.procfs", **{"is_available.return_value": False}):
            self.assert_loop_is_named('"$next" "$@"; exit')

    def test_the_cure_works(self):
        env = self.install(f'{NEXT}\nexec "$next" "$@"')
        with self.new_sandbox(env=env, aliases={"tool": [f"{self.project}/real/tool"]}) as box:
            tool = box.stub("tool").on(passthrough=True)
            self.assertEqual((box.run(["tool", "a"]).stdout, len(tool.calls)), ("real a\n", 1))

    def test_the_real_programs_children_still_meet_the_stub_however_many_they_are(self):
        env = self.install('[ "$1" = leaf ] && exit; for n in $(seq 27); do tool leaf; done; tool push')
        with self.new_sandbox(env=env) as box:
            tool = box.stub("tool").on(passthrough=True).on("push", stdout="stubbed")
            self.assertEqual((box.run(["tool"]).stdout, len(tool.calls)), ("stubbed", 29))
