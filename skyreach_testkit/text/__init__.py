"""Reading and showing text. Knows nothing else of the kit."""
