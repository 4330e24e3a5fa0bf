"""Atomic output, hashes, versioned records and a result cache."""
