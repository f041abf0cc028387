"""Files that run inside the program under test, in whichever Python or Node that uses."""
