"""The file names of a data package."""

import re
from pathlib import Path

DESCRIPTOR_FILE = "datapackage.json"
GIT_ATTRIBUTES_FILE = ".gitattributes"
AUDIT_DIRECTORY = "audit"
PACKAGE_FORMAT = 1
MAX_SLUG_LENGTH = 80


def is_package(directory: Path) -> bool:
    """Return whether `directory` holds a data package."""
    return (directory / DESCRIPTOR_FILE).is_file()


def get_certified_directory(directory: Path) -> Path:
    """Return the certified directory inside the package `directory`, or else `directory` itself."""
    return directory / AUDIT_DIRECTORY if is_package(directory) else directory


def slugify_name(name: str) -> str:
    """Return `name` in the characters that are valid in a descriptor's names, and in any file system."""
    return re.sub(r"[^a-z0-9._]+", "-", name.lower())[:MAX_SLUG_LENGTH].strip("-.") or "data"
