"""What Windows does in its own way. Only the files one folder up import these."""
