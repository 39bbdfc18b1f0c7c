"""What `leakbench explain` runs inside the workload's processes. It gathers facts, not words."""
