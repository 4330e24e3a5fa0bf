"""The command line, a thin wrapper around the API."""
