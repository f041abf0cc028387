"""What a sandbox writes down about its test, for ``show`` and ``shell``. Start with ``format.py``."""
