"""Statistics of a table and of its columns, computed once and shared by the checks."""
