"""A library's git repository, which is only ever read."""
