"""Rendering, redacting, storing and reviewing snapshots. It is handed the names of tests."""
