from skyreach_testkit import Layout, SandboxTestCase


class Case(SandboxTestCase):
    def test_the_suites_own(self):
        self.layout, self.isolation, self.init_git, self.project_root = "grid", "serializable", print, 3
        self.transcript_files = {"a": 1}

    def test_on_the_class(self):
        type(self).repo_base = object()
        self.addCleanup(delattr, type(self), "repo_base")

    def test_settings(self):
        self.layout = Layout()  # warns
        self.isolation = None  # warns
        self.init_git = True  # warns
