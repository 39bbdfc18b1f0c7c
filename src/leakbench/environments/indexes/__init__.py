"""Package servers: what they list, what a request resolves to, and installing from them."""
