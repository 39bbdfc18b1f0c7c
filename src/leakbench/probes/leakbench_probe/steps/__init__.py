"""The sources of steps: a workload, a script, a test and an asv benchmark."""
