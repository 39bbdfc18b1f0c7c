"""Find the release or commit at which growth starts or stops."""
