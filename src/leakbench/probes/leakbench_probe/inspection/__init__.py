"""What `explain` can ask of a process between steps. orders.py lists it."""
