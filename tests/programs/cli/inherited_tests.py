import unittest

from . import common

print("noise")


@unittest.skip("not today")
class Child(common.Notes):
    pass


setattr(Child, "test_made 1.5", lambda self: None)
