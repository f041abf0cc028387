"""A snapshot that would differ in the next run is refused or pointed out."""

import contextlib
import datetime
import io
import os

from tests.snapshots.cases import SnapshotCase
from tests.support import (
    PYTHON,
)


class UnstableSnapshots(SnapshotCase):
    def test_a_wrapped_or_cut_path_is_refused_wherever_it_breaks(self):
        def body(test):
            repo, tmp = test.run_command(["sh", "-c", "pwd; echo $TMPDIR"]).stdout.split()
            texts = [f"| {repo[:-at]} | x |\n| {repo[-at:]} | y |" for at in range(1, 16)]
            for text in (*texts, f"{repo[:-4]}...", f"{tmp[:-10]}\n{tmp[-10:]}"):
                self.assertRaisesRegex(AssertionError, r"wrapped.*size=", test.assertSnapshot, text)

        for mode in ("always", "new"):
            self.assertEqual((self.attempt(body, mode), self.files()), ("", []))

    def test_the_cure_works_for_a_program_that_wraps(self):
        code = "import os, shutil, textwrap; print(textwrap.fill(os.getcwd(), shutil.get_terminal_size()[0]))"

        def wrapped_at(width):
            return lambda test: test.assertSnapshot(test.run_command([PYTHON, "-Ic", code], size=(width, 24)))

        self.assertIn("wrapped", self.attempt(wrapped_at(10), "always"))
        self.assertIn("  [REPO]\n", self.recorded(wrapped_at(1000)))

    def test_todays_date_is_pointed_out(self):
        for form in ("%F", "%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%B %d, %Y", "%a %b %e %T UTC %Y", "%d %b %Y"):
            today = datetime.datetime.now(datetime.timezone.utc).strftime(form)
            self.assertIn("set_clock", self.compare(f"on {today}.", "new"), today)
        self.assertNotIn("set_clock", self.compare("on 2001-02-03", "new"))
        with contextlib.redirect_stderr(io.StringIO()) as said:
            os.environ["SKYREACH_SNAPSHOTS"] = "always"
            for _ in range(2):
                self.define(test_it=lambda test: test.assertSnapshot(today))("test_it").debug()
        self.assertEqual(said.getvalue().count("today's date"), 1)

    def test_a_project_at_the_top_is_not_found_in_a_glob(self):
        def body(test):
            test.assertSnapshot("**/usr ~/usr ${X}/usr */usr/a /usr/a >/usr")

        text = self.recorded(body, project_root="/usr", repo_base=self.base)
        self.assertEqual(text, "**/usr ~/usr ${X}/usr */usr/a [PROJECT]/a >[PROJECT]")
