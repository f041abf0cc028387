import os

from tests.snapshots.cases import ULID, SnapshotCase


class Names(SnapshotCase):
    def labels(self, body):
        """Record the body's snapshots, see them pass, and return what follows the test's name."""
        self.assertEqual((self.attempt(body, "always"), self.attempt(body, "no")), ("", ""))
        return sorted(name.removeprefix("Notes.test_it").removesuffix(".snap") for name in self.files())

    def test_several_in_one_test(self):
        def body(test):
            for number, name in enumerate((None, None, "json", "json", 0)):
                test.assertSnapshot(number, name)

        self.assertEqual(self.labels(body), ["", ".0", ".2", ".json", ".json.2"])

    def test_subtests_are_named_by_their_parameters(self):
        def body(test):
            with test.subTest(format="json", flags=["-a", "-b"]):
                test.assertSnapshot(1)
                with test.subTest("dry"):
                    test.assertSnapshot(2, "out")
            test.assertSnapshot(3)

        self.assertEqual(
            self.labels(body), ["", ".format=json,flags=-a+-b", ".format=json,flags=-a+-b.dry.out"]
        )

    def test_a_rule_that_comes_between_two_snapshots_holds_for_the_second_name(self):
        def body(test):
            with test.subTest("rope"):
                test.assertSnapshot(1)
                test.redact("rope", "item")
                test.assertSnapshot(2)

        self.assertEqual(self.labels(body), [".item", ".rope"])

    def test_a_failing_subtest_does_not_shift_the_others(self):
        def body(test, broken=None):
            for name in "ab":
                with test.subTest(name):
                    test.assertNotEqual(name, broken)
                    test.assertSnapshot(name)

        self.labels(body)
        self.assertEqual(self.attempt(lambda test: body(test, "a")), "'a' == 'a'")

    def test_parameters_that_differ_between_runs_stay_out_of_the_name(self):
        def body(test):
            for value in (test.repo / "a", object(), object(), ULID):
                with test.subTest(value=value):
                    test.assertSnapshot("same")

        labels = self.labels(body)
        self.assertEqual(len(labels), 4)
        self.assertNotIn(ULID, "".join(labels))

    def test_awkward_names_stay_in_the_folder_and_apart_whatever_the_case(self):
        names = ("a", "A", "a.2", "a b", "a/b", "a-b", "../../up", "é", "è", "\udcff", "x" * 300, "x" * 301)
        labels = self.labels(lambda test: [test.assertSnapshot(name, name) for name in names])
        self.assertEqual(len({label.casefold() for label in labels}), len(names))
        self.assertRegex("".join(labels), r"\A[\w.-]+\Z")

    def test_tests_that_differ_only_in_case_get_different_files(self):
        methods = dict.fromkeys(("test_v", "test_V"), lambda test: test.assertSnapshot(test.id()))
        for kind in [self.define(name, **methods) for name in ("Api", "API")]:
            for method in methods:
                self.outcome(kind(method), "always")
        self.assertEqual(len({name.casefold() for name in self.files()}), 4)

    def test_an_import_or_a_constant_named_like_the_class_renames_nothing(self):
        self.module.notes, self.module.NOTES = os, "notes.txt"
        self.assertEqual(self.labels(lambda test: test.assertSnapshot("a")), [""])

    def test_classes_from_one_factory_get_different_files(self):
        for name in ("Json", "Text"):
            kind = self.define(name, test_it=lambda test: test.assertSnapshot("a"))
            kind.__name__ = "Made"
            self.outcome(kind("test_it"), "always")
        self.assertEqual(self.files(), ["Json.test_it.snap", "Text.test_it.snap"])

    def test_a_second_run_of_one_instance_uses_the_same_file(self):
        case = self.define(test_it=lambda test: test.assertSnapshot("a"))("test_it")
        self.assertEqual((self.outcome(case, "always"), self.outcome(case, "no")), ("", ""))

    def test_a_class_without_a_file_is_an_error(self):
        del self.module.__file__
        with self.assertRaisesRegex(RuntimeError, "isn't in a file"):
            self.attempt(lambda test: test.assertSnapshot("a"), project_root=self.project)
