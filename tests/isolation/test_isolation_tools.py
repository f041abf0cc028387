import os
import shutil

from skyreach_testkit import Isolation
from tests.process.running import IsolationCase
from tests.support import needs_landlock, sh

PRIVATE = [".local/share/keyring/secret", ".local/state/history", ".local/notes", ".config/gh/hosts.yml"]


@needs_landlock
class ToolsInDeniedFolders(IsolationCase):
    def install(self, program, data):
        """A tool that works only if it can read another file of its installation."""
        data = self.write(self.home / data, "it works\n")
        return self.write(self.home / program, f"#!/bin/sh\nexec cat '{data}'\n")

    def link(self, path, target):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).symlink_to(self.home / target)

    def put_on_path(self, folder):
        os.environ["PATH"] = f"{self.home / folder}:{os.environ['PATH']}"

    def assertWorks(self, *command, still_denied=()):
        """And it opens nothing else, under the default policy or an allow-list."""
        for policy in (Isolation(), Isolation(deny_read=["/"])):
            with self.subTest(deny_read=policy.deny_read), self.new_sandbox(isolation=policy) as sandbox:
                result = sandbox.run(command)
                self.assertEqual(result.stdout, "it works\n", result)
                self.assertReads(sandbox, no=[*PRIVATE, *still_denied])

    def test_a_pipx_or_uv_tool_whose_interpreter_is_installed_elsewhere(self):
        venv, python = ".local/share/pipx/venvs/tool", ".local/share/pythons/3.12"
        self.install(f"{python}/bin/python3", f"{python}/lib/os.py")
        self.write(self.home / venv / "pyvenv.cfg", "")
        self.write(self.home / venv / "bin/tool", f"#!/bin/sh\nexec '{self.home / venv}/bin/python'\n")
        self.link(f"{venv}/bin/python", f"{python}/bin/python3")
        self.link(".local/bin/tool", f"{venv}/bin/tool")
        self.put_on_path(".local/bin")
        self.assertWorks("sh", "-c", "tool", still_denied=[".local/share/pipx/logs/log"])

    def test_a_mise_shim(self):
        self.install(".local/share/mise/shims/tool", ".local/share/mise/installs/tool/1.0/data")
        self.put_on_path(".local/share/mise/shims")
        self.assertWorks("tool")

    def test_fnm_whose_folder_on_path_goes_through_a_link(self):
        node = ".local/share/fnm/node-versions/v20/installation"
        self.install(f"{node}/bin/tool", f"{node}/lib/data")
        self.link(".local/state/fnm_multishells/123", node)
        self.put_on_path(".local/state/fnm_multishells/123/bin")
        self.assertWorks("sh", "-c", "tool")

    def test_a_global_npm_package(self):
        self.install(".local/lib/node_modules/tool/cli.js", ".local/lib/node_modules/dependency/index.js")
        self.link(".local/bin/tool", ".local/lib/node_modules/tool/cli.js")
        self.put_on_path(".local/bin")
        self.assertWorks("tool", still_denied=[".local/lib/other"])

    def test_a_script_that_uses_the_user_site(self):
        self.install(".local/bin/tool", ".local/lib/python3.12/site-packages/tool.py")
        self.put_on_path(".local/bin")
        self.assertWorks("tool")

    def test_a_program_named_by_its_path_after_another_command(self):
        program = self.install(".local/opt/tool/bin/tool", ".local/opt/tool/share/data")
        sandbox = self.sandbox()
        self.assertRefused(sandbox, '"$1"', program)
        self.assertEqual(sandbox.run([program]).stdout, "it works\n")

    def test_the_interpreter_that_runs_the_tests(self):
        venv = self.home / ".local/share/virtualenvs/app"
        self.assertEqual(self.python("-m", "venv", "--without-pip", venv).returncode, 0)
        self.write(next(venv.glob("lib/*/site-packages")) / "dependency.py", "print('it works')")
        code = """if True:
            import sys, skyreach_testkit
            with skyreach_testkit.Sandbox() as sandbox:
                print(sandbox.run(["env", sys.executable, "-c", "import dependency"], check=True).stdout)
        """
        launch = "import os, sys; os.execv(sys.argv[1], sys.argv[1:])"
        result = self.python("-c", launch, venv / "bin/python", "-c", code)
        self.assertEqual(result.stdout, "it works\n\n", result.stderr)

    def test_a_shared_folder_on_path_opens_only_the_program(self):
        for folder in ("", ".local", ".local/share", ".config"):
            self.put_on_path(folder)
        self.write(self.home / ".local/share/tool", "#!/bin/sh\necho it works\n")
        self.link(".local/bin/not-a-program", PRIVATE[0])
        self.link(".local/bin/a-folder", ".config/gh")
        self.put_on_path(".local/bin")
        self.assertWorks("tool")

    def test_so_does_one_in_the_machines_home_after_the_suite_has_moved_home(self):
        self.write(self.home / ".local/share/tool", "#!/bin/sh\necho it works\n")
        self.put_on_path(".local/share")
        os.environ["HOME"] = str(self.scratch / "moved")
        self.assertWorks("tool")

    def test_a_wrapper_script_needs_allow_read(self):
        self.install(".local/bin/tool", ".local/share/tool/data")
        self.put_on_path(".local/bin")
        self.assertRefused(self.sandbox(), "tool")
        allowed = self.sandbox(isolation=Isolation(allow_read=["~/.local/share/tool"]))
        self.assertEqual(sh(allowed, "tool").stdout, "it works\n")

    def test_a_folder_that_the_policy_names_is_not_reopened_for_a_tool(self):
        self.install(".cargo/bin/tool", ".cargo/credentials.toml")
        self.machine_has(CARGO_HOME=None)
        self.put_on_path(".cargo/bin")
        result = self.sandbox(isolation=Isolation(deny_read=["~/.cargo"])).run(["tool"])
        self.assertIn("credentials.toml: Permission denied", result.stderr)

    def test_an_unreadable_interpreter_is_explained(self):
        shell = self.write(self.home / ".local/share/shell", "#!")
        shutil.copyfile("/bin/sh", shell)
        with self.assertRaisesRegex(PermissionError, "allow_read"):
            self.sandbox().run([self.write("tool", f"#!{shell}\n")])
