"""Rendering, redacting, storing and reviewing snapshots. Start with ``store.py``."""
