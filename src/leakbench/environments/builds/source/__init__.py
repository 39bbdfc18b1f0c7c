"""Wheels built from a source archive or from a commit."""
