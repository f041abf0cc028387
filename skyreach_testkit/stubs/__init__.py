"""Real executables whose replies the test scripts. Start with ``server.py``."""
