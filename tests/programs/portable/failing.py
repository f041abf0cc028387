import sys

from skyreach_testkit import Layout, SandboxTestCase


class Notes(SandboxTestCase):
    layout = Layout({"run": "#!/x\n", "run.cmd": "", "a/b": ""})

    def test_edit(self):
        self.sandbox.run([sys.executable, "-c", "print('saved', file=open('a/b', 'w')); print('said')"])
        self.fail("on purpose")
