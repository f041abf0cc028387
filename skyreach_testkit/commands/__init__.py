"""One module for each command of the command line. Start with ``show.py``."""
