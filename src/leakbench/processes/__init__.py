"""Child processes that cannot outlive the harness, however it ends."""
