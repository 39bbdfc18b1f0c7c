"""Programs that run inside a pin, on its standard library alone (docs/architecture.md)."""
