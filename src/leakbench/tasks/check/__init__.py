"""`leakbench check`: does the user's own workload leak?"""
