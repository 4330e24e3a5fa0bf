"""Errors, progress, array types and numeric utilities that every package may import."""
