"""Python environments in the cache: from a lock, or from `--python` and `--with`."""
