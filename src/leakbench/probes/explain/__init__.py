"""The passes of `leakbench explain`: workloads that wrap the user's, run by the Python probe."""
