"""Where sandboxes are on disk, and the one routine that deletes them. Start with ``base.py``."""
