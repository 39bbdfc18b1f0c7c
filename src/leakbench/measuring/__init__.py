"""Runs a workload in a child process and samples it. `entry.measure` is the one way in."""
