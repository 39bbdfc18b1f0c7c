"""Memory-leak reports as reproducible asv benchmarks. The modules are not a public API."""

__version__ = "0.1.0"
