class Touchy:
    def __get__(self, *_):
        raise RuntimeError


def test_function(sandbox):
    pass


class TestPlain:
    touchy, test_off = Touchy(), None

    def test_it(self, sandbox):
        pass


TestPlain.itself = TestPlain
