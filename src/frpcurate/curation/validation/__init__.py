"""Validation of a table against its schema, with Pandera."""
