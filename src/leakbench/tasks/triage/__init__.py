"""`leakbench triage`: from a report's script to a measured case."""
