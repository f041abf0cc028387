"""Odd input ends quickly, with an error that names the file. Memory and time are capped."""

import textwrap

from tests.support import ScratchCase, needs_module, program

METHOD = """
    def {name}(self):
        box, repo = self.sandbox, self.repo
{body}
"""


class LimitCase(ScratchCase):
    def attempt(self, *codes, megabytes=600):
        """Each piece of code is a test of its own. They share one process, whose start costs the most."""
        tests = ""
        for number, code in enumerate(codes):
            body = textwrap.indent(textwrap.dedent(code).strip(), " " * 8)
            tests += METHOD.format(name=f"test_{number}", body=body)
        capped = program("faults/capped.py", MEGABYTES=megabytes)
        return self.python(self.write("odd.py", f"{capped}{tests}\nunittest.main()"))

    def assertEachRefused(self, codes, message):
        done = self.attempt(*codes)
        reports = done.stderr.split("=" * 70)[1:]
        self.assertEqual(len(reports), len(codes), done.stderr)
        for report in reports:
            self.assertRegex(report, f"\nValueError: {message}")
        self.assertNotRegex(done.stderr, "MemoryError|RecursionError|could not finish")

    def assertRefused(self, code, message):
        self.assertEachRefused([code], message)

    def assertPasses(self, code, **limits):
        done = self.attempt(code, **limits)
        self.assertEqual(done.returncode, 0, done.stderr)

    def shown(self):
        done = self.run_kit("show")
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout


class Endless(LimitCase):
    def test_no_reader_waits_for_a_fifo_or_a_device(self):
        codes = [
            f"{make}; box.{reader}('pipe')"
            for reader in ("read_json", "read_jsonl", "read_yaml")
            for make in ("os.mkfifo(repo / 'pipe')", "os.symlink('/dev/zero', repo / 'pipe')")
        ]
        self.assertEachRefused(codes, r".*/pipe is a FIFO or a device")

    def test_nor_do_the_commands_for_one_in_place_of_the_record(self):
        self.attempt("""
            box.run(["true"])
            for name in ("record.json", "commands.log"):
                os.unlink(f"{repo}.kit/{name}")
                os.mkfifo(f"{repo}.kit/{name}")
            os._exit(1)
        """)
        self.assertRegex(self.shown(), "(?s)record.json is a FIFO.*commands.log is a FIFO")

    def test_nor_does_a_snapshot_for_one_in_place_of_its_file(self):
        code = """
            os.makedirs("snapshots/odd")
            os.mkfifo("snapshots/odd/Odd.test_0.snap")
            self.assertSnapshot("text")
        """
        self.assertRefused(code, r".*test_0.snap is a FIFO")


class Large(LimitCase):
    def test_a_terabyte_is_named_by_the_check_and_by_show(self):
        code = "with self.assertChanges(created=['*']): sparse(repo / 'disk.img', 1 << 40)"
        self.assertRefused(
            code, r".*ignore=\n  disk.img \(not compared: 1,099,511,627,776 bytes; the limit is 4 GiB"
        )
        self.assertRegex(self.shown(), r"\? +disk.img \(not compared: 1,099")

    def test_the_cure_works(self):
        self.assertPasses("with self.assertChanges(ignore=['*.img']): sparse(repo / 'disk.img', 1 << 40)")

    def test_below_the_limit_a_large_file_is_compared_in_little_memory(self):
        code = """
            sparse(repo / "big", 260 << 20)
            with self.assertChanges(modified=["big"]), open(repo / "big", "r+b") as file:
                file.seek(259 << 20)
                file.write(b"x")
        """
        self.assertPasses(code, megabytes=200)

    def test_what_reads_a_whole_file_refuses_a_gigabyte(self):
        uses = (
            "self.assertSnapshot(repo)",
            "self.assertSnapshot(repo / 'big.t')",
            "box.read_json('big.t')",
            "self.assertTranscript(repo / 'big.t')",
        )
        codes = [f"sparse(repo / 'big.t', 1 << 30); {use}" for use in uses]
        self.assertEachRefused(codes, r".*/big.t .*256 MiB")

    def test_a_layout_refuses_a_terabyte(self):
        self.assertRefused("sparse(repo / 'big', 1 << 40); Layout.from_directory(repo)", r".*/big .*4 GiB")


class Aliases(LimitCase):
    @needs_module("yaml")
    def test_a_bomb_is_refused_when_it_is_read(self):
        texts = ("bomb()", "bomb('a{n}: &a{n} {{<<: [{refs}]}}')")
        codes = [f"box.write('bomb.yaml', {text}); box.read_yaml('bomb.yaml')" for text in texts]
        self.assertEachRefused(codes, r".*/bomb.yaml repeats over 2,000,000 values")

    @needs_module("yaml")
    def test_one_that_the_test_parsed_itself_does_no_harm_either(self):
        parse = "import yaml; data = yaml.safe_load(bomb()); "
        self.assertRefused(parse + "self.assertSnapshot(data)", "the data repeats over")
        self.assertRefused(parse + "self.assertShape(data, data)", "the shape repeats over")
        done = self.attempt(parse + "self.assertShape(data, {'a9': 1})")
        self.assertIn("a9: expected 1, got [[[[[[[[[{'x': 1", done.stderr)

    @needs_module("yaml")
    def test_ordinary_aliases_are_fine(self):
        self.assertPasses("""
            jobs = "".join(f"job{n}: {{<<: *all, n: {n}}}\\n" for n in range(1000))
            box.write("ci.yaml", f"all: &all {{steps: {list(range(100))}}}\\n{jobs}")
            self.assertShape(box.read_yaml("ci.yaml"), {"job999": {"n": 999, "steps": [0, ..., 99]}})
        """)


class Deep(LimitCase):
    @needs_module("yaml")
    def test_data(self):
        cases = (
            ("read_yaml", "'- ' * 600 + 'x'"),
            ("read_yaml", "'[' * 600 + 'x' + ']' * 600"),
            ("read_yaml", "'[' * 10**6 + ']' * 10**6"),
            ("read_json", "'[' * 10**6 + ']' * 10**6"),
        )
        codes = [f"box.write('deep', {text}); box.{reader}('deep')" for reader, text in cases]
        self.assertEachRefused(codes, r".*/deep is nested more than 200 levels")

    def test_data_just_below_the_limit_passes_every_check(self):
        self.assertPasses("""
            os.environ["SKYREACH_SNAPSHOTS"] = "always"
            box.write("deep.json", "[" * 200 + "]" * 200)
            self.assertShape(data := box.read_json("deep.json"), data)
            self.assertSnapshot(data)
            box.write("again.json", data)
            dig(repo, "d", 199)
            self.assertSnapshot(repo / "d")
            Layout.from_directory(repo)
        """)

    def test_a_shape_that_holds_itself(self):
        self.assertRefused("loop = []; loop.append(loop); self.assertShape(loop, loop)", "the shape contains")

    def test_a_write_too_deep_for_python_is_refused(self):
        self.assertRefused("box.write('d/' * 1200 + 'f', 'x')", "'d/d/.* has too many folders")

    def test_folders(self):
        uses = ("self.assertSnapshot(repo)", "Layout.from_directory(repo)")
        codes = [f"dig(repo, 'd', 520); {use}" for use in uses]
        self.assertEachRefused(codes, r"the folder /.* is nested more than 200")
        self.assertIn("created  d/d/d/", self.shown())
        self.assertPasses("with self.assertChanges(created=['**/leaf']): dig(repo, 'd', 520)")

    def test_a_path_past_the_systems_limit(self):
        code = "with self.assertChanges(created=['**']): dig(repo, 'long' * 50, 30)"
        self.assertRefused(
            code, r".*ignore=\n  longlong.* \[\.\.\.\] .*: its path is too long for the system"
        )
        self.assertIn("not compared: its path is too long", self.shown())
        self.assertPasses(code.replace("created", "ignore"))
        self.assertRefused("dig(repo, 'long' * 50, 30); self.assertSnapshot(repo)", ".*longlong.* too long")


class Types(LimitCase):
    @needs_module("yaml")
    def test_a_value_that_does_not_fit_its_tag_names_the_file(self):
        texts = ("a: !!int x", "a: !!float x", "a: !!bool x", "a: !!int ''", "a: !unknown x", "? [a]\n: 1")
        codes = [f"box.write('typed.yaml', {text!r}); box.read_yaml('typed.yaml')" for text in texts]
        self.assertEachRefused(codes, r".*/typed.yaml is not valid YAML")
