"""tsx finds its settings in the folders above, so the base's place matters. Node's search is stopped."""

from skyreach_testkit import Layout
from tests.support import ScratchCase, needs_program


@needs_program("node", "tsx")
class PlaceOfTheBase(ScratchCase):
    def test_a_file_is_commonjs_anywhere_and_outside_the_project_tsx_is_told_its_settings(self):
        self.write_typescript_app()
        layout = Layout({"plugin.js": "console.log(typeof require)"})
        inside = self.sandbox(layout=layout)
        inside.assert_exit(inside.run(["node", "plugin.js"]), stdout="function\n")
        inside.assert_exit(inside.run(entry=["tsx", "cli/notes.ts"]), stdout="no notes\n")
        env = {"TSX_TSCONFIG_PATH": "{project}/tsconfig.json"}
        outside = self.sandbox(layout=layout, base=self.scratch / "base", env=env)
        outside.assert_exit(outside.run(["node", "plugin.js"]), stdout="function\n")
        outside.assert_exit(outside.run(entry=["tsx", "cli/notes.ts"]), stdout="no notes\n")
