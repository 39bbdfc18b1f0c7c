"""Measures a workload at a version of its package, for `bisect` and `triage`."""
