"""What each feature must know of a test: settings, identity, findings, paths. Start with ``keywords.py``."""
