"""Reading and showing text, with no knowledge of the rest of the kit. Start with ``display.py``."""
