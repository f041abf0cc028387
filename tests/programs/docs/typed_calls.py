from skyreach_testkit import Changes, SandboxTestCase, run_scribe, run_weave, with_temp_repo


class Theirs(SandboxTestCase):
    def test_it(self) -> None:
        self.run_command([], timeout=1, check=True, input=b"", env={"A": None}, cwd=self.repo)
        self.run_command([], timout=1)  # wrong
        self.run_command([], timeout="1")  # wrong
        self.spawn([], tty=True, size=(80, 24), timeout=None)
        self.spawn([], check=True)  # wrong
        self.run_scribe([], prompt="> ", timeout=..., check=True)
        self.run_scribe([], input="")  # wrong
        self.run_weave([], entry=["weave"], merge_stderr=True)
        self.run_weave([], entri=["weave"])  # wrong
        with self.assertChanges() as changes:
            _found: Changes = changes
        with with_temp_repo(timeout=1, strict=True) as repo:
            run_scribe([], repo=repo, env={})
            run_scribe([], repo=repo, envs={})  # wrong
            run_weave([], repo=repo, max_output=1)
            run_weave([], repo=repo, max_out=1)  # wrong
        with_temp_repo(timout=1)  # wrong
