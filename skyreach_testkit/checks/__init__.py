"""The logic of the assertions, which knows no test runner. Start with ``exit.py``."""
