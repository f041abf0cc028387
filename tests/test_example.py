"""A suite to copy. It tests the small app in ``example_app/``."""

import shutil
import signal
import sys
import unittest

from skyreach_testkit import SKYREACH_LAYOUT, SandboxTestCase

SESSION = ["start P13", "day 1511-12-01 winter", "move Q13 normal"]
LOG = "sessions/session_0026.jsonl"
EVENTS = [
    {"kind": "start", "hex": "Q13"},
    {"kind": "day", "date": "1511-12-01", "season": "winter"},
    {"kind": "move", "hex": "P13", "pace": "normal"},
    {"kind": "move", "hex": "P9", "pace": "fast"},
]
ON_WINDOWS = sys.platform == "win32"
# Windows has no SIGKILL. There SIGTERM ends a process at once, with exit code 1.
KILL, KILLED = (signal.SIGTERM, 1) if ON_WINDOWS else (signal.SIGKILL, -signal.SIGKILL)


class ExampleCase(SandboxTestCase):
    strict_sandbox = True
    scribe_entry = (sys.executable, "-m", "tests.example_app", "scribe")
    weave_entry = (sys.executable, "-m", "tests.example_app", "weave")
    layout = SKYREACH_LAYOUT.merge({"data/meta.yaml": {"nextSessionSeq": 27}})
    command_env = {"COVERAGE_*": None}  # None unsets: this project doesn't measure its example.


class Scribe(ExampleCase):
    def test_logs_a_session(self):
        with self.assertChanges(created=["sessions/session_*.jsonl"]) as changes:
            self.assertExit(self.run_scribe(SESSION), 0, stderr="")
        events = self.sandbox.read_jsonl(changes.created[0])
        self.assertEqual([event["kind"] for event in events], ["start", "day", "move", "finalize"])

    def test_names_the_log_by_the_date(self):
        self.set_clock("2026-07-11T00:00:00Z")
        with self.assertChanges(created=["sessions/session_0027_2026-07-11.jsonl"]):
            self.run_scribe(SESSION, prompt="scribe > ", check=True)

    def test_keeps_a_draft_when_killed(self):
        with self.spawn(entry=self.scribe_entry) as scribe:
            scribe.send_line("start P13")
            scribe.expect("logged start")
            scribe.send_signal(KILL)
            self.assertExit(scribe.wait(), KILLED)
        [draft] = self.repo.glob("sessions/session_*")
        self.assertEqual(draft.suffix, ".part")
        self.assertShape(self.sandbox.read_jsonl(draft), [{"kind": "start", "hex": "P13"}])

    def test_ignores_the_developers_own_repo(self):
        self.run_scribe(SESSION, check=True)
        self.assertFalse((self.sandbox.project_root / "sessions").exists())
        self.assertEqual(len(list(self.repo.glob("sessions/*.jsonl"))), 1)


@unittest.skipUnless(shutil.which("git"), "needs git")
class WeaveApply(ExampleCase):
    init_git = True
    layout = ExampleCase.layout.merge({LOG: EVENTS})

    def test_session_happy(self):
        self.set_clock("2026-07-11T00:00:00Z")
        self.run_scribe(SESSION, check=True)
        [log] = self.repo.glob("sessions/session_0027*.jsonl")
        with self.assertChanges(
            created=["data/session-logs/footprints/*.yaml"], modified=["data/meta.yaml", "data/trails.yaml"]
        ):
            result = self.run_weave(["apply", log, "--no-prompt", "--allow-dirty"])
        self.assertExit(result, 0)
        self.assertSnapshot(result)
        self.assertSnapshot(self.repo / "data", "data")

    def test_refuses_a_dirty_tree(self):
        self.sandbox.write("notes.txt", "not committed\n")
        with self.assertUnchanged():
            result = self.run_weave(["apply", LOG, "--no-prompt", "--format", "json"])
        self.assertExit(result, 5)
        self.assertShape(result.json(), {"schema_version": 1, "ok": False, "error": {"code": "DIRTY_TREE"}})

    @unittest.skipIf(ON_WINDOWS, "needs stubs")
    def test_changes_nothing_when_git_fails(self):
        git = self.stub("git").on(passthrough=True)
        git.on("rev-parse", stderr="fatal: bad object HEAD\n", exit_code=128)
        with self.assertUnchanged():
            result = self.run_weave(["apply", LOG, "--no-prompt"])
        self.assertExit(result, 6, stderr="error: git rev-parse failed: fatal: bad object HEAD\n")
        self.assertEqual([call.args[0] for call in git.calls], ["status", "rev-parse"])


@unittest.skipIf(ON_WINDOWS, "needs transcripts")
class Transcripts(ExampleCase):
    transcript_files = ["example_app/README.md"]
    command_aliases = {"skyreach": (sys.executable, "-m", "tests.example_app")}

    def setUp(self):
        super().setUp()
        self.set_clock("2026-07-11T00:00:00Z")


class WeaveOutput(ExampleCase):
    layout = ExampleCase.layout.merge({LOG: EVENTS})

    def test_plan_normalises_edge_keys(self):
        result = self.run_weave(["plan", LOG, "--no-prompt"])
        self.assertExit(result, 0, stdout="Would apply session_0026\n  trail p13-q13\n  trail p9-p13\n")

    def test_every_format(self):
        for form in ("text", "json", "jsonl"):
            with self.subTest(format=form):
                self.sandbox.write("data/meta.yaml", {"appliedSessions": []})
                apply = ["apply", LOG, "--no-prompt", "--format", form]
                with self.assertUnchanged():
                    self.assertSnapshot(self.run_weave([*apply, "--dry-run"]), "dry-run")
                self.assertSnapshot(self.run_weave(apply), "success")
                self.assertSnapshot(self.run_weave(apply), "error")
