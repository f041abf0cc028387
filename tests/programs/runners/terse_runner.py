import unittest


class Terse(unittest.TestResult):
    def addFailure(self, test, error):
        super().addFailure(test, error)
        print("not ok", error[1])

    def addError(self, test, error):
        super().addError(test, error)
        print("not ok", error[1])


unittest.defaultTestLoader.loadTestsFromName("test_inner").run(Terse())
