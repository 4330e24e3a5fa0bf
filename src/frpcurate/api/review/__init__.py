"""A review of one source: its reading, findings and decisions. The browser app is an interface to this."""
