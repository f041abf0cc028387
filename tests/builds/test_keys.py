"""A build's key is the same in each process for one function, and never the same for two."""

import json

from tests.support import ScratchCase, program

FUNCTIONS = program("builds/keys.py")


class Keys(ScratchCase):
    def test_two_workers_agree_on_just_the_functions_that_are_the_same(self):
        script = self.write("functions.py", FUNCTIONS)
        one, two = (json.loads(self.python(script, n, env={"PYTHONHASHSEED": n}).stdout) for n in "12")
        self.assertEqual(one["same"], two["same"])
        self.assertEqual(set(one["none"]), {None})
        keys = [*one["same"], one["other project"], *one["different"], *two["different"]]
        self.assertEqual(len(set(keys) - {None}), len(keys), keys)
