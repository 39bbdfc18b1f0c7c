"""Runs a probe in a child process and samples it."""
