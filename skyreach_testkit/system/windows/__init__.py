"""What Windows does in its own way. The file of the same name in ``posix/`` says what each name is for."""
