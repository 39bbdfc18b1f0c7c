"""Results as comments for an issue."""
