"""Clean tables, and the errors that `planted.py` puts into them."""
