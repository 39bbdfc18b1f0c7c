"""Checks a user's own workload: any Python file with `setup()` and `step(state)`."""
