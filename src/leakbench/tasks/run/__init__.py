"""Measures pins and stores their traces: side by side on this machine, or on a cluster."""
