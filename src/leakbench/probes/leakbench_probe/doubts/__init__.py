"""What the sizes of a run cannot show: whether its work ran, what still waits, what it imported.

measuring/notes.py reads what this writes.
"""
