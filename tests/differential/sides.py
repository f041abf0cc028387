"""The two ways to run a scenario. Each gives what a command did, in a form that the other can equal."""

import os
import stat
import subprocess
from pathlib import Path


class Side:
    """Runs commands in ``self.folder``. ``add`` has variables to put on top of the environment."""

    def observe(self, args, **keywords):
        done = self.run(args, **keywords)
        return {
            "exit": done.returncode,
            "stdout": done.stdout.replace(str(self.folder), "<folder>"),
            "stderr": done.stderr.replace(str(self.folder), "<folder>"),
            "files": self.files(),
        }

    def files(self):
        found = {}
        for path in self.folder.rglob("*"):
            name = path.relative_to(self.folder)
            if ".git" not in name.parts:  # Its index holds times and inodes.
                content = path.read_bytes().hex() if path.is_file() else None
                found[str(name)] = [stat.filemode(path.lstat().st_mode), content]
        return found


class Kit(Side):
    def __init__(self, sandbox, case=None):
        self.sandbox, self.case, self.folder = sandbox, case, sandbox.path

    def keep_env(self, where, env):
        """Give all later commands this environment."""
        if where == "command_env" and self.case:
            self.case.command_env = env
        elif where == "sandbox.env.update":
            self.sandbox.env.update(env)
        else:
            self.sandbox.env = env

    def run(self, args, add=None, **keywords):
        return self.sandbox.run(args, **{"env": add, **keywords})


class Plain(Side):
    def __init__(self, folder):
        self.folder, self.env = Path(folder), None
        self.text = False  # Text mode would hide a difference in line ends.
        self.default_cwd = self.folder  # For a test that hasn't changed into the folder.

    def keep_env(self, where, env):
        self.env = env

    def run(self, args, add=None, env=None, cwd=None, entry=(), input=None):
        env = self.env if env is None else env
        if add:
            env = {**(os.environ if env is None else env), **add}
        if cwd is not None:
            cwd = self.folder / cwd
        elif not Path.cwd().is_relative_to(self.folder):
            cwd = self.default_cwd
        sent = None if input is None else input.encode()
        done = subprocess.run(
            [*entry, *args], env=env, cwd=cwd, input=sent, text=self.text, capture_output=True, timeout=120
        )
        if not self.text:
            done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        return done
