"""Removing the values of excluded rows from certified data that leaves the curator's hands."""
