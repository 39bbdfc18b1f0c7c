"""Stored traces, and what they say about each case."""
