"""The browser app of `frpcurate review`: a thin interface over `api.review`."""
