"""The packages of other languages than Python: Julia's, and jars."""
