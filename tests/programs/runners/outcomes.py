import os
import unittest

from skyreach_testkit import SandboxMixin, SandboxTestCase


class Body:
    def test_passes(self):
        self.addCleanup(lambda: self.assertTrue((self.repo / "data/meta.yaml").exists()))
        self.assertEqual(os.environ["REPO_ROOT"], str(self.repo))

    def test_fails(self):
        self.run_command(["sh", "-c", "echo quiet refusal >&2"])
        self.fail("in the body")

    def test_errs(self):
        raise KeyError("in the body")

    def test_skips(self):
        self.skipTest("no reason")

    @unittest.expectedFailure
    def test_fails_as_expected(self):
        self.fail()

    @unittest.expectedFailure
    def test_passes_unexpectedly(self):
        pass

    def test_subtest_fails(self):
        for n in (0, 1, 2):
            with self.subTest(n=n):
                self.assertEqual(n, 2)

    def test_subtest_skips(self):
        with self.subTest():
            self.skipTest("no reason")

    def test_cleanup_fails(self):
        self.addCleanup(self.fail, "in a cleanup")

    def test_stub_is_missed(self):
        self.stub("tool")
        self.run_command(["sh", "-c", "tool; true"])


class Plain(Body, SandboxTestCase):
    pass


class Hooks(SandboxTestCase):
    def setUp(self):
        self.addCleanup(self.earliest_cleanup)
        super().setUp()
        self.assertNotIn("setup_fails", self.id())
        if "setup_skips" in self.id():
            self.skipTest("no reason")

    def tearDown(self):
        super().tearDown()
        self.assertTrue(self.repo.exists())
        self.assertNotIn("teardown_fails", self.id())

    def earliest_cleanup(self):
        self.assertTrue(self.repo.exists())
        self.assertNotIn("last_cleanup_fails", self.id())

    def test_setup_fails(self):
        pass

    def test_setup_skips(self):
        pass

    def test_teardown_fails(self):
        pass

    def test_teardown_passes(self):
        pass

    def test_last_cleanup_fails(self):
        pass


class Async(SandboxMixin, unittest.IsolatedAsyncioTestCase):
    async def test_async_passes(self):
        self.assertExit(self.run_command(["true"]))

    async def test_async_fails(self):
        self.assertExit(self.run_command(["false"]))

    async def test_async_cleanup_fails(self):
        async def cleanup():
            self.fail("in a cleanup")

        self.addAsyncCleanup(cleanup)
