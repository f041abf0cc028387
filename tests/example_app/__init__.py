"""A small campaign tool to test: ``scribe`` logs a session and ``weave`` applies it."""
