import subprocess

from tests.support import PRIVATE, PYTHON, ScratchCase, can_mount


@can_mount
class Mounts(ScratchCase):
    def test_removal_stays_out_of_a_folder_that_is_mounted_in_the_repo(self):
        mine = self.write("work/uncommitted.txt", "mine")
        script = self.write(
            "mounts.py",
            """
            import subprocess
            from skyreach_testkit import Layout, Sandbox
            with Sandbox(layout=Layout({"mounted/": None, "other.txt": ""})) as sandbox:
                subprocess.run(["mount", "--bind", "work", sandbox.path / "mounted"], check=True)
            """,
        )
        done = subprocess.run(
            [*PRIVATE, PYTHON, script],
            cwd=self.project,
            env=self.environment(),
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(mine.read_text(), "mine")
        self.assertRegex(done.stderr, r"Sandbox not removed:\n.*/mounted: Device or resource busy")
        self.assertEqual([path.name for path in self.kept()[0].iterdir()], ["mounted"])
