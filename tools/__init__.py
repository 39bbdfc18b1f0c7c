"""Benchmarks of leakbench itself. Run one with `python -m tools.NAME`."""
