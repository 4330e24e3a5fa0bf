"""Certificates, certified data, their stored format, and the redaction of excluded rows."""
