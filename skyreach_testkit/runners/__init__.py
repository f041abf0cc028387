"""All that ties a sandbox to unittest. Start with ``case.py``."""
