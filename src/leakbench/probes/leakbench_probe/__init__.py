"""The Python probe. It runs in the workload's processes, on Python 3.7 and its standard library.

It must keep nothing between samples, as that would read as a leak. docs/architecture.md maps it.
"""
