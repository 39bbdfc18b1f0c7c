"""Locked environments, built on demand into a cache that all cases share."""
