"""Readers that convert a file to grids of addressed cells with their formatting."""
