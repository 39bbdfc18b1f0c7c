"""What each command prints; one module for each."""
