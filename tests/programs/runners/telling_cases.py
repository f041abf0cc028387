import unittest

from skyreach_testkit.runners.detection import is_expected_to_fail, is_in_test_body


def tell(name):
    print(f"<{name} {is_expected_to_fail():d}{is_in_test_body():d}>")


class Plain(unittest.TestCase):
    def setUp(self):
        tell("setUp")

    def test_plain(self):
        tell("plain")
        self.addCleanup(tell, "cleanup")

    @unittest.expectedFailure
    def test_method(self):
        tell("method")
        self.fail()


@unittest.expectedFailure
class Whole(unittest.TestCase):
    def test_class(self):
        tell("class")
        self.fail()
