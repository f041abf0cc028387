"""Where sandboxes are on disk, and the one routine that deletes them. Start with ``base.py``.

``legacy.py`` has all that concerns a base which an earlier version made.
"""
