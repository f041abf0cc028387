"""Reads, runs and updates cram files and documents. Start with ``check.py``."""
