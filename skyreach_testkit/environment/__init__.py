"""What a command starts with: its program, environment and clock. Start with ``launch.py``."""
