import string

from skyreach_testkit import SandboxTestCase


class Case(SandboxTestCase):
    def test_it(self):
        script = r'printf "old\rnew\n\033[?1049h\033[3;3Hmenu $KEY"; cat'
        self.spawn(
            ["sh", "-c", script], tty=True, size=(20, 5), env={"KEY": string.ascii_lowercase}
        ).expect_screen("xyz")
        self.fail()
