"""What commands can't read, they can't connect to. Every socket and secret here is the test's own."""

import socket
import unittest

from skyreach_testkit import Isolation
from tests.isolation.test_isolation_modes import ModeCase
from tests.process.running import BARE_PYTHON, IsolationCase
from tests.support import PRIVATE, can_mount, landlock_abi, needs_landlock, needs_program, program, sh

CONNECT = "import socket, sys; socket.socket(socket.AF_UNIX).connect(sys.argv[1])"
# Runs where /run is an empty private mount.
IN_PRIVATE_RUN = program("isolation/in_private_run.py", CONNECT=CONNECT)


@unittest.skipUnless(landlock_abi() >= 9, "needs Landlock ABI 9")
class Sockets(ModeCase):
    def serve(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        server = self.enter(socket.socket(socket.AF_UNIX))
        server.bind(str(path))
        server.listen()
        return path

    def reaches(self, sandbox, path):
        result = sandbox.run([*BARE_PYTHON, "-c", CONNECT, path])
        self.assertEqual("PermissionError" in result.stderr, result.exit_code != 0, result)
        return result.exit_code == 0

    def test_one_in_a_denied_place_is_closed_even_through_a_link_until_allow_read_opens_it(self):
        agent, sandbox = self.serve(self.home / ".gnupg/agent"), self.sandbox()
        (sandbox.path / "link").symlink_to(agent)
        self.assertEqual([self.reaches(sandbox, path) for path in (agent, "link")], [False, False])
        for opened in (agent, agent.parent):
            self.assertTrue(self.reaches(self.sandbox(isolation=Isolation(allow_read=[opened])), agent))

    def test_the_tests_own_servers_are_open_though_they_start_late(self):
        sandbox = self.sandbox(isolation=Isolation(allow_read=["~/s", self.scratch / "new"]))
        sandbox.spawn(["cat"])
        for folder in (self.tmp, self.project, self.home, self.scratch / "new"):
            with self.subTest(folder):
                self.assertTrue(self.reaches(sandbox, self.serve(folder / "s")))

    def test_stubs_and_the_sandboxs_sockets_work_when_all_else_is_denied(self):
        sandbox = self.sandbox(isolation=Isolation(deny_read=["/"]))
        sandbox.run(["true"])
        sandbox.stub("tool").on(stdout="stubbed")
        self.assertEqual(sh(sandbox, "tool").stdout, "stubbed")
        self.assertTrue(self.reaches(sandbox, self.serve(sandbox.tmp / "s")))
        self.assertFalse(self.reaches(sandbox, self.serve(self.tmp / "s")))

    def test_an_older_kernel_leaves_them_open_and_meets_required(self):
        with self.kernel(8):
            sandbox = self.sandbox(isolation=Isolation(required=True))
            self.assertTrue(self.reaches(sandbox, self.serve(self.home / ".gnupg/agent")))
            self.assertEqual(self.said.getvalue(), "")

    @can_mount
    def test_the_users_runtime_folder_is_closed_and_the_systems_sockets_are_open(self):
        mounting = ["sh", "-c", 'mount -t tmpfs none /run && exec "$@"', "sh"]
        self.assertScriptPasses(IN_PRIVATE_RUN, *PRIVATE, *mounting)


@needs_landlock
class Credentials(IsolationCase):
    SECRETS = [".cargo/credentials.toml", ".cargo/credentials", ".config/mise/age.txt"]

    def setUp(self):
        super().setUp()
        self.machine_has(CARGO_HOME=None, MISE_CONFIG_DIR=None)

    def test_a_toolchains_home_is_readable_without_them(self):
        settings = [".cargo/config.toml", ".cargo/registry/a", ".config/mise/config.toml"]
        for policy in (Isolation(), Isolation(deny_read=["/"]), Isolation(allow_read=["~/.cargo"])):
            self.assertReads(yes=settings, no=self.SECRETS, isolation=policy)

    def test_allow_read_opens_one(self):
        policy = Isolation(allow_read=["~/.cargo/credentials.toml"])
        self.assertReads(yes=self.SECRETS[:1], no=self.SECRETS[1:], isolation=policy)

    def test_a_writable_home_can_read_what_it_has_just_fetched(self):
        cargo = self.write(self.home / self.SECRETS[0], "").parent
        sandbox = self.sandbox(isolation=Isolation(allow_write=["~/.cargo"]))
        self.assertEqual(sh(sandbox, 'cd "$1"; mkdir new; echo x > new/a; cat new/a', cargo).stdout, "x\n")

    def test_the_machines_other_cargo_home_is_covered_but_not_one_that_the_test_made(self):
        theirs, own = (self.write(self.scratch / name / "credentials.toml", "") for name in ("theirs", "own"))
        code = f"""
os.environ["CARGO_HOME"] = {str(own.parent)!r}
with Sandbox() as box:
    assert [box.run(["cat", path]).exit_code for path in {[str(theirs), str(own)]}] == [1, 0]
print("done")
"""
        self.assertScriptPasses(code, env=self.environment(CARGO_HOME=str(theirs.parent)))

    def test_the_advice_names_them(self):
        secret = self.write(self.home / self.SECRETS[0], "")
        report = self.report_of_failure(lambda box: box.run(["cat", secret]))
        self.assertRegex(report, f"could not read: .*{secret}")

    @needs_program("cargo")
    def test_cargo_builds_without_them(self):
        self.write(self.home / self.SECRETS[0], '[registry]\ntoken = "made-up"')
        sandbox = self.sandbox()
        sandbox.write("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\n[workspace]')
        sandbox.write("src/lib.rs", "")
        sandbox.run(["cargo", "check", "--offline"], check=True)
        self.assertRefused(sandbox, 'cat "$CARGO_HOME/credentials.toml"')
