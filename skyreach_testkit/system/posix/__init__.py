"""What Linux, macOS and their kin do in their own way. Import these files by way of ``system``."""
