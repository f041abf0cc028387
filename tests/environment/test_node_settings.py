"""Node and tsx find their settings in the folders above, so the place of the base matters to them."""

from skyreach_testkit import Layout
from tests.support import ScratchCase, needs_program


@needs_program("node", "tsx")
class PlaceOfTheBase(ScratchCase):
    def test_outside_the_project_a_file_is_commonjs_and_tsx_is_told_its_settings(self):
        self.write_typescript_app()
        layout = Layout({"plugin.js": "console.log(typeof require)"})
        inside = self.sandbox(layout=layout)
        inside.assert_exit(inside.run(["node", "plugin.js"]), stdout="undefined\n")
        env = {"TSX_TSCONFIG_PATH": "{project}/tsconfig.json"}
        outside = self.sandbox(layout=layout, base=self.scratch / "base", env=env)
        outside.assert_exit(outside.run(["node", "plugin.js"]), stdout="function\n")
        outside.assert_exit(outside.run(entry=["tsx", "cli/notes.ts"]), stdout="no notes\n")
