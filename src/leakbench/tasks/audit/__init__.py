"""Which measured leaks affect a set of versions. Uses no network and runs no workload."""
