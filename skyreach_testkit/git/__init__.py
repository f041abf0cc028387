"""The test's own use of git: first commits, commands, comparing states. Start with ``commands.py``."""
