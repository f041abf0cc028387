import os
import time
from datetime import datetime, timedelta, timezone

from tests.support import CHECKOUT, PYTHON, ScratchCase, needs_program, program, skip_unless

WHEN = "2026-07-11T00:00:00Z"
SECONDS = 1783728000
OLD_PYTHONS = os.environ.get("OLD_PYTHONS")


class ClockCase(ScratchCase):
    def setUp(self):
        super().setUp()
        self.box = self.sandbox(env={"COVERAGE_*": None})
        self.box.set_clock(WHEN)

    def output(self, *args, **options):
        result = self.box.run(args, check=True, **options)
        self.assertEqual(result.stderr, "")
        return result.stdout.strip()

    def py(self, code, **options):
        return self.output(PYTHON, "-c", "from datetime import *; import time\n" + code, **options)

    def node(self, code, **options):
        return self.output("node", "-p", code, **options)


class Setting(ClockCase):
    def test_each_spelling_moves_the_clock(self):
        for when, offset in [
            ("2026-07-11T00:00:01Z", 1),
            ("2026-07-11T02:00:02+02:00", 2),
            ("2026-07-10T19:00:03.5-0500", 3),
            ("2026-07-11 00:00:04.123456789 UTC", 4),
            (datetime(2026, 7, 11, 1, 0, 5, tzinfo=timezone(timedelta(hours=1))), 5),
        ]:
            with self.subTest(when):
                self.box.set_clock(when)
                self.assertEqual(self.output("printenv", "SOURCE_DATE_EPOCH"), str(SECONDS + offset))

    def test_a_bad_time_is_refused_with_an_example(self):
        for when, error, message in [
            ("2026-07-11T00:00:00", ValueError, "no time zone"),
            (datetime(2026, 7, 11), ValueError, "no time zone"),
            ("tomorrow", ValueError, "can't read"),
            (SECONDS, TypeError, "can't use"),
        ]:
            with self.subTest(when), self.assertRaisesRegex(error, f"{message}.*{WHEN}"):
                self.box.set_clock(when)

    def test_the_test_and_other_sandboxes_keep_the_real_clock(self):
        before = time.time()
        seen = float(self.sandbox().run([PYTHON, "-c", "import time; print(time.time())"]).stdout)
        self.assertTrue(before < seen < time.time())

    @needs_program("git")
    def test_git_dates_follow_it_for_the_program_and_the_kit(self):
        self.output("sh", "-c", "git init -q && git commit -q --allow-empty -m one")
        self.box.set_clock("1970-01-02T00:00:00Z")
        self.box.commit()
        self.assertEqual(self.box.git("log", "--format=%at %ct"), f"86400 86400\n{SECONDS} {SECONDS}\n")

    def test_spawned_programs_see_it(self):
        with self.box.spawn([PYTHON, "-c", "import time; print(time.time())"], tty=True) as process:
            self.assertEqual(process.wait().stdout, f"{SECONDS}.0\r\n")

    def test_a_snapshot_keeps_the_fixed_instant_and_times_far_from_now(self):
        self.write(
            "test_dates.py",
            program("environment/dates.py", WHEN=WHEN),
        )
        result = self.python("-m", "unittest", "test_dates", env={"SKYREACH_SNAPSHOTS": "always"})
        self.assertEqual(result.returncode, 0, result.stderr)
        [snapshot] = self.project.rglob("*.snap")
        self.assertIn("at 2026-07-11T00:00:00.000Z, not 2031-01-02T03:04:05Z", snapshot.read_text())


class InPython(ClockCase):
    @needs_program("pypy3")
    def test_pypy_sees_it(self):
        code = "import datetime as d, time; print(time.time(), d.datetime.now(), d.date.today())"
        self.assertEqual(self.output("pypy3", "-c", code), f"{SECONDS}.0 2026-07-11 00:00:00 2026-07-11")

    @skip_unless(OLD_PYTHONS, "Pythons before 3.7, named in OLD_PYTHONS")
    def test_an_older_python_stays_silent_and_runs_the_users_sitecustomize(self):
        own = self.write("site/sitecustomize.py", "print('own')").parent
        for python in OLD_PYTHONS.split(":"):
            self.assertEqual(self.output(python, "-c", "print(1)"), "1")
            self.assertEqual(self.output(python, "-c", "print(1)", env={"PYTHONPATH": own}), "own\n1")

    def test_time_and_datetime_stand_still(self):
        self.box.set_clock("2026-07-11T01:02:03.25Z")
        table = {
            "time.time()": f"{SECONDS + 3723}.25",
            "time.time_ns()": f"{SECONDS + 3723}250000000",
            "time.clock_gettime(time.CLOCK_REALTIME)": f"{SECONDS + 3723}.25",
            "time.clock_gettime_ns(time.CLOCK_REALTIME)": f"{SECONDS + 3723}250000000",
            "time.gmtime()[:6]": "(2026, 7, 11, 1, 2, 3)",
            "time.localtime(None)[:6]": "(2026, 7, 11, 1, 2, 3)",
            "time.ctime()": "Sat Jul 11 01:02:03 2026",
            "time.asctime()": "Sat Jul 11 01:02:03 2026",
            "time.strftime('%F %T')": "2026-07-11 01:02:03",
            "time.strftime('%F', time.gmtime(0))": "1970-01-01",
            "repr(datetime.now())": "datetime.datetime(2026, 7, 11, 1, 2, 3, 250000)",
            "datetime.now(tz=timezone(timedelta(hours=2)))": "2026-07-11 03:02:03.250000+02:00",
            "datetime.utcnow()": "2026-07-11 01:02:03.250000",
            "datetime.today()": "2026-07-11 01:02:03.250000",
            "repr(date.today())": "datetime.date(2026, 7, 11)",
            "type(type('Mine', (datetime,), {}).now()).__name__": "Mine",
            "type('Holder', (), {'clock': time.time})().clock()": f"{SECONDS + 3723}.25",
            "pickle.loads(pickle.dumps((time.time, datetime.now)))[1]().year": "2026",
            "logging.Formatter().formatTime(logging.makeLogRecord({}))": "2026-07-11 01:02:03,250",
        }
        printed = self.py("import logging, pickle\n" + "".join(f"print({code})\n" for code in table))
        self.assertEqual(dict(zip(table, printed.splitlines(), strict=True)), table)

    def test_local_time_follows_the_tests_time_zone(self):
        printed = self.py("print(datetime.now(), date.today(), time.strftime('%H'))", env={"TZ": "EST5"})
        self.assertEqual(printed, "2026-07-10 19:00:00 2026-07-10 19")

    def test_sleeps_timers_and_monotonic_clocks_run(self):
        code = (
            "import asyncio, threading; a, b = time.monotonic(), time.clock_gettime(time.CLOCK_MONOTONIC)\n"
            "time.sleep(0.02); threading.Event().wait(0.02); asyncio.run(asyncio.sleep(0.02))\n"
            "print(time.monotonic() - a > 0.05, time.clock_gettime(time.CLOCK_MONOTONIC) > b, time.time())"
        )
        self.assertEqual(self.py(code), f"True True {SECONDS}.0")

    def test_a_ticking_clock_runs_on_across_commands(self):
        self.box.set_clock(WHEN, tick=True)
        code = "end = time.time() + 0.02\nwhile time.time() < end: pass\nprint(datetime.now().timestamp())"
        first, second = float(self.py(code)), float(self.py(code))
        self.assertTrue(SECONDS < first < second - 0.02 < SECONDS + 120, (first, second))

    def test_the_users_sitecustomize_still_runs_and_sees_the_clock(self):
        self.write("site/sitecustomize.py", "import time; LOADED = time.time()\n")
        code = "import sitecustomize; print(sitecustomize.LOADED)"
        self.assertEqual(self.py(code, env={"PYTHONPATH": "{project}/site"}), f"{SECONDS}.0")

    def test_grandchildren_see_it_but_isolated_mode_does_not(self):
        code = "import time; print(time.time())"
        self.assertEqual(self.output("sh", "-c", '"$0" -c "$1"', PYTHON, code), f"{SECONDS}.0")
        self.assertAlmostEqual(float(self.output(PYTHON, "-I", "-c", code)), time.time(), delta=120)

    def test_a_sandbox_inside_a_sandbox_has_a_clock_of_its_own(self):
        code = """
import sys; from skyreach_testkit import Sandbox
with Sandbox("inner", suite="inner", isolation=None) as box:
    box.set_clock("2001-01-01T00:00:00Z", tick=True)
    print(box.run([sys.executable, "-c", "import time; print(time.strftime('%F'))"]).stdout)
"""
        self.assertEqual(self.py(code, env={"PYTHONPATH": CHECKOUT}), "2001-01-01")


@needs_program("node")
class InNode(ClockCase):
    def test_temporal_sees_it(self):
        flags = [] if self.node("typeof Temporal") == "object" else ["--harmony-temporal"]
        calls = ("instant()", "plainDateISO()", "plainTimeISO('+09:00')", "plainDateTimeISO()")
        code = f"[{', '.join(f'Temporal.Now.{call}' for call in calls)}].join(' ')"
        self.assertEqual(self.output("node", *flags, "-p", code), f"{WHEN} 2026-07-11 09:00:00 {WHEN[:-1]}")
        self.box.set_clock(WHEN, tick=True)
        elapsed = self.output(
            "node", *flags, "-p", f"Temporal.Now.instant().epochMilliseconds - {SECONDS}000"
        )
        self.assertIn(int(elapsed), range(1, 60_000))

    def test_date_stands_still_and_is_otherwise_itself(self):
        table = {
            "Date.now()": f"{SECONDS}000",
            "new Date().toISOString()": "2026-07-11T00:00:00.000Z",
            "Date().slice(0, 24)": "Sat Jul 11 2026 00:00:00",
            "new Date(0).getTime()": "0",
            "new Date(undefined).getTime()": "NaN",
            "Date.parse('1970-01-01T00:00:01Z')": "1000",
            "new (class extends Date { x() { return +this } })().x()": f"{SECONDS}000",
            "fs.statSync('.').mtime instanceof Date": "true",
            "new Date().constructor === Date": "true",
        }
        printed = self.node(f"[{', '.join(table)}].join('\\n')")
        self.assertEqual(dict(zip(table, printed.splitlines(), strict=True)), table)

    def test_timers_run(self):
        code = (
            "const a = performance.now(); setTimeout(() => console.log(`${performance.now() - a > 10}`), 30)"
        )
        self.assertEqual(self.output("node", "-e", code), "true")

    def test_a_ticking_clock_runs_on(self):
        self.box.set_clock(WHEN, tick=True)
        seen = int(self.node("const end = Date.now() + 20; while (new Date() < end); `${Date.now()}`"))
        self.assertTrue(SECONDS < seen / 1000 < SECONDS + 120, seen)

    def test_the_users_node_options_still_apply(self):
        os.environ["NODE_OPTIONS"] = f"--require {self.write('mine.cjs', 'globalThis.loaded = Date.now()')}"
        self.assertEqual(self.node("`${loaded}`"), f"{SECONDS}000")

    @needs_program("tsx")
    def test_typescript_sees_it(self):
        self.write("app.ts", "const now: Date = new Date(); console.log(now.toISOString())")
        self.assertEqual(self.output(entry=["tsx", "app.ts"]), "2026-07-11T00:00:00.000Z")
