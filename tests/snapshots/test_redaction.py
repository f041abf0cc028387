import json
import os
import random
import re
import shlex
import urllib.parse
import uuid
from datetime import datetime, timedelta, timezone

from skyreach_testkit import DEFAULT_REDACTIONS
from tests.snapshots.cases import COMMIT, OTHER_ULID, ULID, UUID, SnapshotCase, snap

TS = "2026-07-11T00:00:00Z"


def random_id(chance, kind):
    if kind == "ULID":
        return "01J" + "".join(chance.choices("0123456789ABCDEFGHJKMNPQRSTVWXYZ", k=23))
    return (
        str(uuid.UUID(int=chance.getrandbits(128))) if kind == "UUID" else f"{chance.getrandbits(160):040x}"
    )


class Defaults(SnapshotCase):
    def test_what_is_redacted(self):
        for text, wanted in {
            f"session_{ULID}.jsonl": "session_[ULID].jsonl",
            f'"a\\n{ULID}"': '"a\\n[ULID]"',
            f"\x1b[33m{COMMIT}\x1b[m \x1b[1;32m{ULID}": "\x1b[33m[COMMIT]\x1b[m \x1b[1;32m[ULID]",
            f"{UUID} {UUID.upper()}": "[UUID] [UUID_2]",
            f"{ULID} {OTHER_ULID} {ULID}": "[ULID] [ULID_2] [ULID]",
            f"{TS} 2026-07-11T01:02:03.456+05:30 2026-07-11 01:02:03 UTC": "[TS] [TS] [TS]",
            'pid 123, "pid": 45 "pid":6 (node:78)': 'pid [PID], "pid": [PID] "pid":[PID] (node:[PID])',
        }.items():
            with self.subTest(wanted):
                self.assertEqual(self.rendered(text), wanted)

    def test_near_misses_are_left_alone(self):
        for text in (
            *(f"x{ULID}", f"m{ULID}", f"{ULID}0", ULID[:-1], ULID.lower(), "8" + ULID[1:], "1" * 26),
            *(
                UUID[:-1],
                f"{UUID}0",
                UUID.replace("e", "E", 1),
                COMMIT[:7],
                COMMIT.upper(),
                COMMIT + "a" * 24,
            ),
            *(
                "1511-12-01",
                TS[:-1],
                "12:30:00",
                "rapid 123",
                "PID 123",
                "pid 12ab",
                '"ppid": 1',
                "(node:18.2)",
            ),
        ):
            with self.subTest(text):
                self.assertEqual(self.rendered(text), text)

    def test_for_any_ids_only_which_of_them_are_equal_shows(self):
        chance = random.Random(1)
        for _ in range(100):
            text, wanted, seen = "", "", {"ULID": [], "UUID": [], "COMMIT": []}
            for kind in chance.choices(list(seen), k=chance.randrange(12)):
                value = chance.choice([*seen[kind], random_id(chance, kind)])
                seen[kind] += [value] * (value not in seen[kind])
                number = seen[kind].index(value) + 1
                gap = chance.choice([" ", "\n", "_", "/", '", "', "\\n", "é", " word "])
                text += value + gap
                wanted += (f"[{kind}_{number}]" if number > 1 else f"[{kind}]") + gap
            self.assertEqual(self.rendered(text), wanted)
            self.assertEqual(self.rendered(wanted), wanted)


class Rules(SnapshotCase):
    def with_own(self, text, *rules, **members):
        def body(test):
            for rule in rules:
                test.redact(*rule)
            test.assertSnapshot(text)

        return self.recorded(body, **members)

    def test_the_tests_own_rules_come_first_and_the_longest_wins(self):
        rules = (("a.c", "[SHORT]"), ("a.c.d", "[LONG]"), (ULID, "[MINE]"), (self.project, "[APP]"))
        text = self.with_own(f"a.c.d a.c abc {ULID} {OTHER_ULID} {self.project}", *rules)
        self.assertEqual(text, "[LONG] [SHORT] abc [MINE] [ULID] [APP]")

    def test_only_bracketed_names_are_numbered(self):
        rules = ((re.compile(r"#\d"), "[JOB]"), (re.compile(r"\dms"), r"<\1>"), (re.compile(r"@\d"), "[TS]"))
        self.assertEqual(
            self.with_own("#1 #2 #1 1ms 2ms @1 @2", *rules), r"[JOB] [JOB_2] [JOB] <\1> <\1> [TS] [TS]"
        )

    def test_a_number_is_not_redacted_inside_a_longer_one(self):
        self.assertEqual(self.with_own(":8080 18080 80801", (8080, "[PORT]")), ":[PORT] 18080 80801")

    def test_a_placeholder_is_never_redacted_again(self):
        text = self.with_own(f"# {self.project} WORD", ("#", "[X]"), redactions=[("[A-Z]+", "[CAPS]")])
        self.assertEqual(text, "[X] [PROJECT] [CAPS]")

    def test_a_class_can_add_patterns_or_turn_them_off(self):
        text = f"{ULID} v12 {self.project}"
        more = (*DEFAULT_REDACTIONS, (r"v\d+", "[V]"))
        self.assertEqual(self.with_own(text, redactions=more), "[ULID] [V] [PROJECT]")
        self.assertEqual(self.with_own(text, redactions=()), f"{ULID} v12 [PROJECT]")

    def test_keep_protects_whole_values(self):
        text = self.rendered(
            f"{ULID} {OTHER_ULID} {TS} {UUID}", keep=[ULID, re.compile(r"2026\S+"), UUID[:6]]
        )
        self.assertEqual(text, f"{ULID} [ULID] {TS} [UUID]")

    def test_data_is_redacted_in_keys_and_values(self):
        text = self.rendered({"pid": 123, "count": 123, ULID: [ULID]})
        self.assertEqual("".join(text.split()), '{"[ULID]":["[ULID]"],"count":123,"pid":[PID]}')

    def test_numbers_run_across_both_streams(self):
        script = f"echo {ULID}; echo {OTHER_ULID} {ULID} >&2"
        text = self.recorded(lambda test: test.assertSnapshot(test.run_command(["sh", "-c", script])))
        self.assertIn("[ULID]\n[stderr]\n  [ULID_2] [ULID]\n", text)

    def test_the_fixed_instant_of_set_clock_is_not_redacted(self):
        fixed = f"{TS} 2026-07-11T00:00:00.000Z 2026-07-11T02:00:00+02:00 2026-07-11 00:00:00 UTC"

        def body(test, tick=False):
            test.set_clock(TS, tick=tick)
            test.set_clock("2030-01-01T00:00:00Z")
            test.assertSnapshot(f"{fixed} 2026-07-11T00:00:01Z 2026-19-39T00:00:00Z 2030-01-01T00:00:00Z")

        self.assertEqual(self.recorded(body), f"{fixed} 2026-07-11T00:00:01Z [TS] 2030-01-01T00:00:00Z")
        self.assertEqual(self.recorded(lambda test: body(test, True)), "[TS] " * 6 + "2030-01-01T00:00:00Z")

    def test_the_manuals_rule_takes_out_the_padding_of_a_table(self):
        def body(test):
            test.redact(re.compile(r" {2,}|-{3,}"), " ")
            width = len(str(test.repo))
            test.assertSnapshot(f"{'path':{width}} | n\n{'-' * width}-+--\n{test.repo} | 1\n")

        self.assertEqual(self.recorded(body), "path | n\n +--\n[REPO] | 1\n")

    def under_a_clock(self, text, **options):
        return lambda test: (test.set_clock("2001-01-01T00:00:00Z", **options), test.assertSnapshot(text))

    def test_a_clock_that_stands_still_keeps_each_time_that_is_far_from_the_real_one(self):
        now = datetime.now(timezone.utc)
        early, late, far = ((now + timedelta(hours=hours)).isoformat() for hours in (-23, 23, 25))
        text = f"due 2001-01-08T00:00:00Z {early} {late} {far}"
        self.assertEqual(self.recorded(self.under_a_clock(text)), f"due 2001-01-08T00:00:00Z [TS] [TS] {far}")
        self.assertIn("differs", self.attempt(self.under_a_clock(text.replace("01-08", "12-08")), "no"))
        self.assertEqual(self.recorded(self.under_a_clock(text, tick=True)), "due [TS] [TS] [TS] [TS]")

    def test_a_stored_snapshot_matches_whichever_times_it_kept(self):
        today = datetime.now(timezone.utc).isoformat()
        body = self.under_a_clock(f"2001-01-08T00:00:00Z 2001-01-09T00:00:00Z {today}\n")
        for stored in ("[TS] [TS] [TS]", "[TS] 2001-01-09T00:00:00Z [TS]", f"[TS] [TS] {today}"):
            self.write(self.file, snap(stored))
            self.assertEqual(self.attempt(body, "always"), "")
            self.assertEqual(self.file.read_text(), snap(stored))
        self.write(self.file, snap("2001-01-09T00:00:00Z [TS] [TS]"))
        self.assertIn("differs", self.attempt(body, "no"))

    def test_a_stored_snapshot_matches_if_it_kept_a_time_in_one_place_only(self):
        def body(test):
            test.set_clock("2001-01-01T00:00:00Z")
            text = "due 2001-01-08T00:00:00Z, seen 2001-01-08T00:00:00Z\n"
            test.assertSnapshot(text, keep=[re.compile("due [^,]+")])

        self.write(self.file, snap("due 2001-01-08T00:00:00Z, seen [TS]"))
        self.assertEqual(self.attempt(body, "no"), "")
        self.write(self.file, snap("due [TS], seen [TS]"))
        self.assertIn("differs", self.attempt(body, "no"))

    def test_the_tests_own_rule_still_replaces_a_far_time(self):
        body = self.under_a_clock("2001-01-08T00:00:00Z")
        self.assertEqual(
            self.recorded(lambda test: (test.redact(re.compile(r"\S+Z"), "[TS]"), body(test))), "[TS]"
        )

    def test_misuse_is_refused(self):
        for rule, error in ((("", "[X]"), ValueError), ((None, "[X]"), TypeError), (("x", None), TypeError)):
            with self.subTest(rule=rule), self.assertRaises(error):
                self.with_own("x", rule)
        with self.assertRaisesRegex(TypeError, "keep must be a list"):
            self.compare("x", keep=ULID)
        with self.assertRaisesRegex(ValueError, "redactions must be pairs"):
            self.with_own("x", redactions=[("(", "[X]")])


class Paths(SnapshotCase):
    def test_what_a_program_prints_even_through_a_linked_base_with_an_id_in_it(self):
        (self.scratch / UUID).mkdir()
        (self.scratch / "link").symlink_to(self.scratch / UUID)
        os.environ["TEST_REPO_BASE"] = str(self.scratch / "link")

        def body(test):
            script = 'echo $REPO_ROOT/a $(pwd -P) $HOME $TMPDIR $(cd $TMPDIR; pwd -P) $0 "${PWD##*/}"'
            test.assertSnapshot(test.run_command(["sh", "-c", script, self.project]).stdout)

        self.assertEqual(self.recorded(body), "[REPO]/a [REPO] [HOME] [TMP] [TMP] [PROJECT] [REPO_NAME]\n")

    def test_every_spelling(self):
        os.environ["TEST_REPO_BASE"] = str(self.project / "zoë's base")
        for spell, wanted in (
            (str, "[REPO]"),
            (repr, '"[REPO]"'),
            (json.dumps, '"[REPO]"'),
            (lambda path: json.dumps(path).replace("/", "\\/"), '"[REPO]"'),
            (shlex.quote, "'[REPO]'"),
            (lambda path: re.sub("([ '])", r"\\\1", path), "[REPO]"),
            (lambda path: path.replace("ë", "\\303\\253"), "[REPO]"),
            (lambda path: "file://" + urllib.parse.quote(path), "file://[REPO]"),
            (lambda path: urllib.parse.quote(path, safe=""), "[REPO]"),
            (lambda path: os.path.relpath(path, self.project), "[REPO]"),
            (lambda path: f"-I{path}.", "-I[REPO]."),
            (lambda path: f"\x1b[1m{path}\x1b[0m", "\x1b[1m[REPO]\x1b[0m"),
        ):
            with self.subTest(spell("/zoë's base")):
                text = self.recorded(lambda test, spell=spell: test.assertSnapshot(spell(str(test.repo))))
                self.assertEqual(text, wanted)

    def test_a_longer_name_is_another_path(self):
        text = f"{self.project}2 {self.project}.bak /srv{self.project}"
        self.assertEqual(self.rendered(text), text)
