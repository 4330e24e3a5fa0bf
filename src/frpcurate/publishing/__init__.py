"""The data package, and its verification."""
