"""What samples show. Pure: no files, no processes."""
