"""Keeps commands away from files that aren't the sandbox's. Start with ``confinement.py``."""
