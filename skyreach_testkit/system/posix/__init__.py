"""What Linux, macOS and their kin do in their own way. Only the files one folder up import these."""
