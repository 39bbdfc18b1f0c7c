"""What a process has in use, read from inside it."""
