"""What a workload retains, and who holds it."""
